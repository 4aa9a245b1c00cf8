//! python-dotenv, pydantic-settings and django-environ, compared with the real programs.

use super::comparison::RealLoader;

fn with_package(loader: &str, package: &str, code: &str) -> RealLoader {
    let script = format!(r#""$TOOLS/venv/bin/python" -c '{code}'"#);
    RealLoader::new(loader, ("requirements.txt", &format!("{package}>=0.1\n")), &script)
}

#[test]
#[ignore = "needs python-dotenv"]
fn python_dotenv_agrees() {
    let code = r#"import dotenv, json; print(json.dumps(dotenv.dotenv_values(".env")))"#;
    let python = with_package("python", "python-dotenv", code);
    python.assert_same_reading(&[], &[]);
    python.assert_reads_what_is_written(&[]);
}

#[test]
#[ignore = "needs pydantic-settings"]
fn pydantic_settings_agrees() {
    // An empty value reaches the app only through a declared field.
    let code = r#"
from pydantic_settings import BaseSettings
class Settings(BaseSettings, env_file=".env", extra="allow", case_sensitive=True):
    EMPTY: str | None = None
    V0: str | None = None
print(Settings().model_dump_json())"#;
    let pydantic = with_package("pydantic", "pydantic-settings", code);
    pydantic.assert_same_file_order(&[""]);
    pydantic.assert_same_reading(&[], &[]);
    pydantic.assert_reads_what_is_written(&[]);
}

#[test]
#[ignore = "needs django-environ"]
fn django_environ_agrees() {
    let code = r#"import environ, json, os; env = environ.Env(); env.read_env(".env"); print(json.dumps({key: env(key) for key in os.environ}))"#;
    let django = with_package("django-environ", "django-environ", code);
    django.assert_same_file_order(&[""]);
    django.assert_same_reading(&[], &[]);
    django.assert_reads_what_is_written(&["${A}", "$2b$10$abc", "one\ntwo", "$(echo x)"]);

    // The comment would become a part of the value.
    django.project.write(".env", "PORT=1 # web\n");
    django
        .project
        .try_git_env(["set", "PORT=2"])
        .exits(1)
        .stderr_has("django-environ would misread the line of PORT");
}
