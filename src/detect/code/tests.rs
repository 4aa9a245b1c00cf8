//! Tests which variable reads and features are found in the code of each language.

use super::requirement::Requirement::{Optional, Required, Unchecked};
use super::{CodeAnalysis, Feature};
use crate::fs::TreePath;

fn code(name: &str, text: &str) -> CodeAnalysis {
    let mut code = CodeAnalysis::default();
    code.add_file(&TreePath::new(name).unwrap(), text);
    code
}

#[test]
fn a_read_is_found_with_its_default_and_requirement() {
    #[rustfmt::skip]
    let cases = [
        ("a.js", "connect(process.env.A)", Unchecked, None),
        ("a.js", "const p = process.env.A || '3000';", Optional, Some("3000")),
        ("a.js", "parseInt(process.env.A, 10) || 8080", Optional, Some("8080")),
        ("a.ts", "Number(process.env['A'] ?? 80)", Optional, Some("80")),
        ("a.ts", "use(process.env.A!)", Unchecked, None),
        ("a.ts", "const on = process.env.A === 'true'", Optional, None),
        ("a.js", "if (process.env.A) start()", Optional, None),
        ("a.vue", "fetch(import.meta.env.A); import.meta.env.MODE", Unchecked, None),
        ("a.js", "const {\n  A = \"x, y\", // B\n} = process.env;", Optional, Some("x, y")),
        ("a.js", "const { A: other, ...rest } = process.env\n", Unchecked, None),
        ("bin/www", "var port = normalizePort(process.env.A || '3000');", Optional, Some("3000")),
        ("a.test.js", "use(process.env.A! || 1)", Unchecked, None),
        ("a.py", "url = os.environ[\"A\"]", Required, None),
        ("a.py", "os.environ.get('A', \"b\")", Optional, Some("b")),
        ("a.py", "int(os.getenv(\"A\") or 5)", Optional, Some("5")),
        ("a.py", "x = os.getenv(\"A\")\n", Unchecked, None),
        ("a.py", "env.bool('A', default=False)", Optional, Some("False")),
        ("a.py", "KEY = env('A')\n", Required, None),
        ("a.py", "class S(BaseSettings):\n    a: int = 4\n\nb: int\n", Optional, Some("4")),
        ("a.py", "class S(BaseSettings):\n    a: int = Field(gt=0, default=5)\n", Optional, Some("5")),
        ("a.py", "class S(BaseSettings):\n    a: str = Field('b')\n", Optional, Some("b")),
        ("a.go", "db := open(os.Getenv(\"A\"))\n", Unchecked, None),
        ("a.go", "p := os.Getenv(\"A\")\nif p == \"\" {\n\tp = \"8080\"\n}", Optional, Some("8080")),
        ("a.go", "p := getEnv(\"A\", \"81\")", Optional, Some("81")),
        ("a.go", "Port int `env:\"A\" envDefault:\"82\"`", Optional, Some("82")),
        ("a.rs", "let a = std::env::var(\"A\").expect(\"set\");", Required, None),
        ("a.rs", "env::var(\"A\").unwrap_or_else(|_| \"80\".into());", Optional, Some("80")),
        ("a.rs", "env::var(\"A\")\n.ok().and_then(|p| p.parse().ok()).unwrap_or(81u16);", Optional, Some("81")),
        ("a.rs", "if let Ok(a) = env::var(\"A\") {}", Optional, None),
        ("A.java", "String a = System.getenv(\"A\");", Unchecked, None),
        ("A.java", "System.getenv().getOrDefault(\"A\", \"7\")", Optional, Some("7")),
        ("application.properties", "server.port=${A:8081}", Optional, Some("8081")),
        ("a.rb", "port ENV.fetch(\"A\") { 3000 }", Optional, Some("3000")),
        ("a.rb", "key = ENV.fetch('A')\n", Required, None),
        ("a.rb", "ENV['A'] || 'b'", Optional, Some("b")),
        ("a.php", "'host' => env('A', '127.0.0.1'),", Optional, Some("127.0.0.1")),
        ("schema.prisma", "url = env(\"A\")", Required, None),
    ];
    for (name, text, requirement, default) in cases {
        let reads = code(name, text).reads;
        let found: Vec<_> = reads
            .iter()
            .map(|read| (&*read.name, read.requirement, read.default.as_ref().map(|d| d.expose())))
            .collect();
        assert_eq!(found, [("A", requirement, default)], "{text}");
    }
}

#[test]
fn comments_assignments_and_system_variables_are_not_reads() {
    for (name, text) in [
        ("a.js", "// process.env.A\n * process.env.B\nprocess.env.C = '1'; process.env.HOME"),
        ("a.js", "delete process.env.A; process.env.hasOwnProperty('x')"),
        ("a.py", "# os.getenv('A')\nos.environ['B'] = '1'"),
        ("a.go", "os.Setenv(\"A\", \"1\")"),
    ] {
        assert_eq!(code(name, text).reads.len(), 0, "{text}");
    }
}

#[test]
fn ports_and_health_routes_are_found() {
    let health =
        |path: &str, is_on_app| vec![Feature::HealthRoute { path: path.into(), is_on_app }];
    for (name, text, expected) in [
        ("a.js", "app.listen(4000, () => {})", vec![Feature::Listens(Some(4000))]),
        ("a.js", "const port = 4001\napp.listen(port)", vec![Feature::Listens(Some(4001))]),
        ("a.js", "server.listen(port);\nwait(5000)", vec![Feature::Listens(None)]),
        ("a.go", "http.ListenAndServe(\":8080\", nil)", vec![Feature::Listens(Some(8080))]),
        ("a.rs", "TcpListener::bind(\"127.0.0.1:7878\")", vec![Feature::Listens(Some(7878))]),
        ("a.py", "app.run(host='0.0.0.0', port=5001)", vec![Feature::Listens(Some(5001))]),
        ("a.js", "app.get('/api/health', ok)", health("/api/health", true)),
        ("a.js", "if (request.url === \"/healthz\") ok()", health("/healthz", false)),
        ("a.go", "mux.HandleFunc(\"GET /health\", ok)", health("/health", true)),
        ("urls.py", "path('health/', views.ok),", health("/health/", false)),
        ("A.java", "@GetMapping(\"/ping\")", health("/ping", false)),
        (
            "a.js",
            "app.use('/api', router); app.use('/files', express.static('x'))",
            vec![Feature::RoutePrefix],
        ),
        ("urls.py", "path('api/', include('api.urls')),", vec![Feature::RoutePrefix]),
        ("a.js", "axios.get('/health'); fetch('/health'); map.get('health')", vec![]),
    ] {
        let found: Vec<_> =
            code(name, text).feature_matches.into_iter().map(|matched| matched.feature).collect();
        assert_eq!(found, expected, "{text}");
    }
}
