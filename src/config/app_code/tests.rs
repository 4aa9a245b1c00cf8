use super::NamedFiles;
use super::calls::find_calls;
use crate::fs::TreePath;

/// The files that `api/src/main` loads with `NODE_ENV=test`, lowest first. `!` marks an override,
/// and `?` stands for files that are not known.
fn loaded(code: &str) -> String {
    let mut found =
        NamedFiles { directory: TreePath::new("api").unwrap(), ..NamedFiles::default() };
    for call in find_calls(code, "src/main") {
        found.add_call(&TreePath::default(), call);
    }
    let names = found.files.iter().filter_map(|file| {
        let path = file.in_process(|name| (name == "NODE_ENV").then_some("test"))?;
        Some(path.relative_to(&found.directory) + if file.overrides { "!" } else { "" })
    });
    names.chain(found.has_unknown_files.then(|| "?".into())).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_order_and_the_paths_follow_the_library() {
    for (code, files) in [
        ("require('dotenv').config()", ".env"),
        ("import 'dotenv/config'\ndotenv.config({path: '.env.a'})", ".env.a .env"),
        ("dotenv.config({ path: '.env.a' }); dotenv.config()", ".env .env.a"),
        ("dotenv.config()\ndotenv.config({override: true, path: `.env.a`})", ".env .env.a!"),
        ("dotenv.config({\n  // first\n  path: ['.env.a', \".env\"],\n})", ".env .env.a"),
        ("dotenv.config({ path: ['.env.a', '.env'], override: true })", ".env.a! .env!"),
        ("dotenv.config({ path: path.resolve(__dirname, '../../.env') })", "../.env"),
        ("dotenv.config({ path: __dirname + '/a.env' })", "src/a.env"),
        ("dotenv.config({ path: join(process.cwd(), 'config', 'a.env') })", "config/a.env"),
        ("dotenv.config({ path: new URL('../.env.a', import.meta.url) })", ".env.a"),
        ("dotenv.config({ path: `.env.${process.env.NODE_ENV}` })", ".env.test"),
        (
            "const m = process.env.APP_ENV ?? 'dev'\ndotenv.config({ path: `.env.${m}` })",
            ".env.dev",
        ),
        ("dotenv.config({ path: process.env.ENV_FILE || '.env.a' })", ".env.a"),
        ("import { config } from 'dotenv'\nconst path = '.env.a';\nconfig({ path })", ".env.a"),
        ("load_dotenv('.env.a')\nload_dotenv()", ".env .env.a"),
        ("load_dotenv()\r\nload_dotenv(dotenv_path='.env.a', override=True)\r\n", ".env .env.a!"),
        ("B: Path = Path(__file__).resolve().parent.parent\nload_dotenv(B / '.env.a')", ".env.a"),
        ("load_dotenv(Path(__file__).parents[2] / '.env')", "../.env"),
        ("d = os.path.dirname(__file__)\nload_dotenv(os.path.join(d, '.env'))", "src/.env"),
        ("load_dotenv(f\".env.{os.getenv('ENV', 'dev')}\")", ".env.dev"),
        ("def main():\n    if p.exists():\n        load_dotenv('.env.a')", ".env.a"),
        ("environ.Env.read_env(str(Path('.env.a')), overwrite=True)", ".env.a!"),
        ("class S(BaseSettings):\n  c = C(env_file=('.env', '.env.a'), x=1)", ".env .env.a"),
        ("class S(BaseSettings):\n  class Config:\n    env_file = '../.env'\n", "../.env"),
        ("environ.Env.read_env()", "src/.env"),
        ("if (isLocal) require('dotenv').config({ override: true })", ".env!"),
        ("Dotenv.load('.env.a', '.env')", ".env .env.a"),
    ] {
        assert_eq!(loaded(code), files, "{code}");
    }
}

#[test]
fn a_file_that_the_app_may_not_load_is_not_named() {
    for (code, files) in [
        ("// dotenv.config({ path: '.env.a' })\n# load_dotenv('.env.a')", ""),
        ("import 'dotenv'\naws.config({ path: '.env.a' })\nconfig({ path: '.env.a' })", ""),
        ("/*\ndotenv.config({ path: '.env.a' })\n*/", ""),
        ("dotenv.config({ path: '/etc/a.env' }); dotenv.config({ path: '../../.env' })", "?"),
        ("dotenv.config({ path: 'Makefile' })", "?"),
        ("def unused():\n  load_dotenv('.env.production')", "?"),
        ("if (isTest) dotenv.config({ path: '.env.a' })", "?"),
        ("Dotenv.load('.env.a') if ENV['A']", "?"),
        ("if (a && existsSync(b)) dotenv.config({ path: '.env.a' })", "?"),
        ("if (\n  a\n) {\n  dotenv.config({ path: '.env.a' })\n}", "?"),
        ("if (a) {\n  run()\n} else {\n\n  dotenv.config({ path: '.env.a' })\n}", "?"),
        ("dotenv.config({ path: isTest ? '.env.a' : '.env.b', override: true })", ".env! ?"),
        ("let p = '.env.a'\nif (a) p = '.env.b'\ndotenv.config({ path: p })", "?"),
        ("class A(BaseSettings, env_file='.env.a'): 0\nclass B(A, env_file='.env'): 0", "?"),
        ("a = b + b\nb = a + a\nload_dotenv(a)", "?"),
    ] {
        assert_eq!(loaded(code), files, "{code}");
    }
}
