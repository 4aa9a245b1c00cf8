//! Django and FastAPI, which load their files with python-dotenv.

use super::story::{App, TOOLS, assert_apps_get_every_change};
use crate::sandbox::Sandbox;

const LOAD_PAGE: &str = "import os, dotenv
dotenv.load_dotenv()
PAGE: str = f\"[[{os.getenv('DB_NAME')}|{os.getenv('LICENSE')}]]\"
";

#[test]
#[ignore = "needs Django and python-dotenv"]
fn django_gets_every_change() {
    let (project, app) = (Sandbox::new(""), App::new("", ""));
    project.write("requirements.txt", "django\npython-dotenv\n");
    project.write(
        "settings.py",
        format!(
            "{LOAD_PAGE}DEBUG: bool = True\nSECRET_KEY: str = 'x'\nROOT_URLCONF: str = 'urls'\n"
        ),
    );
    project.write(
        "urls.py",
        "from django import conf, http, urls\n\
         urlpatterns: list = [urls.re_path('', lambda _: http.HttpResponse(conf.settings.PAGE))]\n",
    );
    project.write(
        "manage.py",
        "import os\nfrom django.core import management\n\
         os.environ['DJANGO_SETTINGS_MODULE'] = 'settings'\nmanagement.execute_from_command_line()\n",
    );
    let script = format!("'{TOOLS}/venv/bin/python' manage.py runserver 127.0.0.1:{}", app.port);
    assert_apps_get_every_change(&project, &script, &[app]);
}

#[test]
#[ignore = "needs FastAPI, uvicorn and python-dotenv"]
fn fastapi_gets_every_change() {
    let (project, app) = (Sandbox::new(""), App::new("", ""));
    project.write("requirements.txt", "fastapi\nuvicorn\npython-dotenv\n");
    let routes =
        "import fastapi\napp: fastapi.FastAPI = fastapi.FastAPI()\napp.get('/')(lambda: PAGE)\n";
    project.write("main.py", format!("{LOAD_PAGE}{routes}"));
    let script = format!("'{TOOLS}/venv/bin/uvicorn' main:app --port {}", app.port);
    assert_apps_get_every_change(&project, &script, &[app]);
}
