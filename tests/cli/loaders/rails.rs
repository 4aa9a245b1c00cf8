//! dotenv-rails, compared with a real Rails application.

use super::comparison::RealLoader;

const APP: &str = r#"ruby -W0 -e 'require "logger"; require "rails"; require "dotenv"; require "dotenv/rails"; class App < Rails::Application; end; puts JSON.generate(ENV.to_h)'"#;

#[test]
#[ignore = "needs Ruby with dotenv and railties"]
fn rails_agrees() {
    let gemfile = ("Gemfile", "gem \"rails\"\ngem \"dotenv\", groups: [:development]\n");
    let rails = RealLoader::new("rails", gemfile, &format!("LANG=C.UTF-8 {APP}"));
    rails.assert_same_file_order(&["", "RAILS_ENV=test", "RAILS_ENV=staging"]);
    // Versions 2.4 and 3 of the gem disagree on line breaks.
    rails.assert_same_reading(&[], &["ESCAPED_LINE", "LINES"]);
    rails.project.write(".env", "ESCAPED=\"a\\nb\"\nREAL=\"a\nb\"\n");
    assert_eq!([rails.project.get("ESCAPED"), rails.project.get("REAL")], ["a\\nb", "a\nb"]);
    rails.assert_reads_what_is_written(&["C:\\new\\", "one\ntwo"]);

    rails.project.write(".env", "LOW=1\nUP=${HIGH}${LATER}\nLATER=3\n");
    rails.project.write(".env.local", "HIGH=2\nDOWN=x${LOW}\n");
    rails.assert_agrees_on("", &["UP", "DOWN"]);
}
