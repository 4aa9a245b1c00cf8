//! Rails with the dotenv gem, Symfony's Dotenv, and phpdotenv.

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

/// Writes an app that runs `load` for each request, and returns the command that serves it.
fn add_php(project: &Sandbox, app: App, package: &str, load: &str) -> String {
    project.write("composer.json", format!(r#"{{"require": {{"{package}": "*"}}}}"#));
    let read = |name: &str| format!("($_ENV['{name}'] ?? getenv('{name}'))");
    let page = format!("'[[' . {} . '|' . {} . ']]'", read("DB_NAME"), read("LICENSE"));
    project.write("public/index.php", format!("<?php {load}; echo {page};"));
    format!("php -d variables_order=EGPCS -S 127.0.0.1:{} -t public", app.port)
}

const LOAD_SYMFONY: &str = "require 'Symfony/Component/Dotenv/autoload.php'; \
    (new Symfony\\Component\\Dotenv\\Dotenv())->bootEnv(dirname(__DIR__) . '/.env')";

#[test]
#[ignore = "needs PHP with symfony/dotenv"]
fn symfony_gets_every_change() {
    let (project, app) = (Sandbox::new(""), App::new("", ""));
    let script = add_php(&project, app, "symfony/dotenv", LOAD_SYMFONY);
    assert_apps_get_every_change(&project, &script, &[app]);
}

#[test]
#[ignore = "needs PHP with symfony/dotenv"]
fn symfony_gets_a_change_although_its_files_were_dumped() {
    let (project, app) = (Sandbox::new(""), App::new("", ""));
    let script = add_php(&project, app, "symfony/dotenv", LOAD_SYMFONY);
    app.write_config(&project);
    let dumped = "<?php return ['APP_ENV' => 'dev', 'DB_NAME' => 'dumped', 'LICENSE' => 'dumped'];";
    project.write(".env.local.php", dumped);
    let _server = start_by_hand(&project, &script, &[app]);
    project.git_env(["explain", "DB_NAME"]).stderr_has("Symfony does not read .env");

    project.git_env(["set", "DB_NAME=shop_new", "--restart", "--yes"]);
    assert_eq!(app.values().unwrap(), "shop_new|plum-tree-1");
}

#[test]
#[ignore = "needs PHP with vlucas/phpdotenv"]
fn phpdotenv_gets_every_change() {
    let (project, app) = (Sandbox::new(""), App::new("", ""));
    let load = "require 'Dotenv/autoload.php'; \
                Dotenv\\Dotenv::createImmutable(dirname(__DIR__))->load()";
    let script = add_php(&project, app, "vlucas/phpdotenv", load);
    assert_apps_get_every_change(&project, &script, &[app]);
}
