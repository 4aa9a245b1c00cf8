//! Rails with the dotenv gem, and Symfony's Dotenv.

use super::story::{App, assert_apps_get_every_change, start_by_hand};
use crate::sandbox::Sandbox;

#[test]
#[ignore = "needs Ruby with dotenv and railties"]
fn rails_gets_every_change() {
    let (project, app) = (Sandbox::new(""), App::new("", ""));
    project.write("Gemfile", "gem 'rails'\ngem 'dotenv-rails'\n");
    let server = r#"%w[logger socket rails dotenv dotenv/rails].each { |name| require name }
class App < Rails::Application; end
Socket.tcp_server_loop("127.0.0.1", ARGV[0]) do |client|
  nil while client.gets&.strip&.size&.positive?
  client.write "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n[[#{ENV["DB_NAME"]}|#{ENV["LICENSE"]}]]"
rescue SystemCallError
ensure
  client.close
end
"#;
    project.write("server.rb", server);
    assert_apps_get_every_change(&project, &format!("ruby -W0 server.rb {}", app.port), &[app]);
}

/// Writes an app that loads its files for each request, and returns the command that serves it.
fn add_symfony(project: &Sandbox, app: App) -> String {
    project.write("composer.json", r#"{"require": {"symfony/dotenv": "*"}}"#);
    let page = r#"<?php require 'Symfony/Component/Dotenv/autoload.php';
        (new Symfony\Component\Dotenv\Dotenv())->bootEnv(dirname(__DIR__) . '/.env');
        echo "[[$_ENV[DB_NAME]|$_ENV[LICENSE]]]";"#;
    project.write("public/index.php", page);
    format!("php -d variables_order=EGPCS -S 127.0.0.1:{} -t public", app.port)
}

#[test]
#[ignore = "needs PHP with symfony/dotenv"]
fn symfony_gets_every_change() {
    let (project, app) = (Sandbox::new(""), App::new("", ""));
    let script = add_symfony(&project, app);
    assert_apps_get_every_change(&project, &script, &[app]);
}

#[test]
#[ignore = "needs PHP with symfony/dotenv"]
fn symfony_gets_a_change_although_its_files_were_dumped() {
    let (project, app) = (Sandbox::new(""), App::new("", ""));
    let script = add_symfony(&project, app);
    app.write_config(&project);
    let dumped = "<?php return ['APP_ENV' => 'dev', 'DB_NAME' => 'dumped', 'LICENSE' => 'dumped'];";
    project.write(".env.local.php", dumped);
    let _server = start_by_hand(&project, &script, &[app]);
    project.git_env(["explain", "DB_NAME"]).stderr_has("Symfony does not read .env");

    project.git_env(["set", "DB_NAME=shop_new", "--restart", "--yes"]);
    assert_eq!(app.values().unwrap(), "shop_new|plum-tree-1");
}

#[test]
#[ignore = "needs PHP with symfony/dotenv"]
fn a_value_that_phps_own_server_would_hide_is_refused() {
    let (project, app) = (Sandbox::new(""), App::new("", ""));
    let script = add_symfony(&project, app).replace("EGPCS", "GPCS");
    app.write_config(&project);
    let _server = start_by_hand(&project, &script, &[app]);
    project.git_env(["set", "DB_NAME=shop_new", "--restart", "--yes"]);

    let refused = project.try_git_env(["use", "staging", "--restart", "--yes"]).exits(1);
    refused.stderr_has("would take DB_NAME from its own files").stderr_has("variables_order=EGPCS");
    assert_eq!(app.values().unwrap(), "shop_new|plum-tree-1");
}
