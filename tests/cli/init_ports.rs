//! The ports and the readiness checks of the services that `init` declares.

use serde_json::json;

use crate::init_services::{EXPRESS, SERVER, VITE, Written, init};

#[test]
fn a_frontend_gets_no_health_url_and_no_port_from_the_api_that_it_calls() {
    let config = "const API_PORT = process.env.API_PORT ?? '80'\n\
                  export default { server: { proxy: { '/a': `http://localhost:${API_PORT}` } } }";
    let written = init(&[
        ("package.json", VITE),
        ("index.html", ""),
        ("vite.config.ts", config),
        ("src/client/sdk.gen.ts", "request({ method: 'GET', url: '/api/v1/health-check/' })"),
        ("src/mock.ts", "server.get('/health', ok)"),
    ]);
    assert_eq!(written.field("web", "ready"), &json!({"type": "tcp", "port": "${WEB_PORT:-5173}"}));
}

#[test]
fn every_port_comes_from_a_local_variable_and_no_two_are_the_same() {
    let next = |script: &str| {
        format!(r#"{{"scripts": {{"dev": "{script}"}}, "dependencies": {{"next": "16"}}}}"#)
    };
    let written = init(&[
        ("package.json", r#"{"workspaces": ["apps/*"], "scripts": {"dev": "turbo dev"}}"#),
        (".env.example", "PORT=4000\n"),
        ("compose.yaml", "services: {db: {image: postgres, ports: ['${DB_PORT:-5432}:5432']}}"),
        ("apps/api/package.json", EXPRESS),
        ("apps/api/s.js", SERVER),
        ("apps/blog/package.json", &next("next dev")),
        ("apps/shop/package.json", &next("next dev -p 3100")),
        ("apps/web/package.json", VITE),
        ("apps/web/index.html", ""),
    ]);
    let commands = ["api", "blog", "shop", "web"].map(|name| written.field(name, "command"));
    assert_eq!(
        commands,
        [
            "npm run dev",
            "PORT=${BLOG_PORT:-4001} npm run dev",
            "npm run dev -- --port ${SHOP_PORT:-3100}",
            "npm run dev -- --port ${WEB_PORT:-5173}",
        ]
    );
    assert_eq!(written.field("api", "ready")["port"], "${PORT:-4000}");
    assert_eq!(written.local_ports(), ["BLOG_PORT", "DB_PORT", "PORT", "SHOP_PORT", "WEB_PORT"]);

    written.project.git_env(["set", "WEB_PORT=5200", "--apply"]).stderr_has("apps/web");

    let fixed = init(&[("package.json", EXPRESS), ("s.js", "app.listen(4000)\n")]);
    assert_eq!(
        (fixed.field("web", "ready")["port"].as_u64(), fixed.local_ports()),
        (Some(4000), vec![])
    );
}

#[test]
fn a_port_or_a_route_of_another_program_is_not_the_apps() {
    let server = "app.get('/health', ok)\napp.listen(process.env.PORT || 4000)\n";
    for scripts in [
        r#""dev": "docker run -d -p 5432:5432 postgres && node s.js""#,
        r#""dev": "node s.js", "predev": "wait-port -p 5432""#,
        r#""dev": "concurrently \"vite --port 5180\" \"node s.js\"""#,
        r#""dev": "run-p dev:*", "dev:a": "vite --port 5180", "dev:b": "node s.js""#,
    ] {
        let manifest = EXPRESS.replace(r#""dev": "node s.js""#, scripts);
        let written = init(&[("package.json", &manifest), ("s.js", server)]);
        assert_eq!(written.field("web", "ready")["url"], "http://localhost:${PORT:-4000}/health");
    }

    let next = r#"{"scripts": {"dev": "run-p db dev:*", "dev:next": "next dev"}, "dependencies": {"next": "16"}}"#;
    let tests = ("playwright.config.ts", "const port = process.env.PORT || 3008");
    let written = init(&[("package.json", next), tests]);
    assert_eq!(written.field("web", "ready")["port"], "${PORT:-3000}");

    // A config file may give the controller's route a prefix.
    let written = init(&[
        ("composer.json", r#"{"require": {"symfony/framework-bundle": "7"}}"#),
        ("public/index.php", ""),
        ("src/Api/Status.php", "#[Route(path: '/ping')]"),
    ]);
    assert_eq!(written.field("web", "ready")["type"], "tcp");
}

#[test]
fn a_package_inside_an_app_does_not_share_its_port_variable() {
    let written = init(&[
        ("requirements.txt", "fastapi\n"),
        ("main.py", "app = FastAPI()\nuvicorn.run(app, port=9000)\n"),
        ("ui/package.json", r#"{"scripts": {"dev": "nuxt dev"}, "dependencies": {"nuxt": "4"}}"#),
    ]);
    assert_eq!(written.field("web", "ready")["port"], "${PORT:-9000}");
    assert_eq!(written.field("ui", "command"), "PORT=${UI_PORT:-3000} npm run dev");
}

#[test]
fn a_later_run_avoids_the_ports_in_use_and_leaves_a_commented_service_off() {
    let Written { project, text, .. } = init(&[("a/package.json", VITE), ("a/index.html", "")]);
    project.write("b/package.json", VITE);
    project.write("b/index.html", "");
    project.git_env(["init", "--dry-run"]).stdout_has("${B_PORT:-5174}");

    project.remove("b/package.json");
    let commented = String::from_iter(text.lines().map(|line| format!("# {line}\n")));
    project.write(".git-env.toml", &commented);
    assert_eq!(project.git_env_json(["init"])["steps"], json!([]));
}
