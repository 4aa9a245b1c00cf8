//! Decides whether a package is a library, a command-line tool, a frontend or a server.

use super::context::PackageContext;
use super::fact::Fact;
use super::package::{Package, ProjectKind};

/// Libraries that show that a package is a server.
#[rustfmt::skip]
const SERVER_LIBRARIES: &[&str] = &[
    "express", "fastify", "koa", "hono", "@nestjs/core", "@hapi/hapi", "elysia", "django", "flask", "fastapi", "starlette",
    "litestar", "quart", "sanic", "tornado", "github.com/gin-gonic/gin", "github.com/labstack/echo", "github.com/gofiber/fiber",
    "github.com/go-chi/chi", "github.com/gorilla/mux", "axum", "actix-web", "rocket", "warp", "poem", "tiny_http",
    "spring-boot-starter-web", "spring-boot-starter-webmvc", "spring-boot-starter-webflux", "quarkus-rest", "javalin", "rails",
    "sinatra", "laravel/framework", "symfony/framework-bundle", "slim/slim",
];
/// Libraries that show that a package is a frontend.
const FRONTEND_LIBRARIES: &[&str] = &[
    "next",
    "nuxt",
    "astro",
    "react-scripts",
    "@angular/cli",
    "@vue/cli-service",
    "@sveltejs/kit",
    "@react-router/dev",
    "@remix-run/dev",
    "@solidjs/start",
    "@tanstack/react-start",
    "gatsby",
    "vite",
];

/// Libraries that show that a package is a command-line tool.
const ARGUMENT_PARSERS: &[&str] =
    &["commander", "yargs", "click", "typer", "github.com/spf13/cobra"];

/// The kind of `package`, with the evidence as its source. `web` is the `web` process of the
/// package's Procfile.
pub fn project_kind(
    context: &PackageContext,
    package: &Package,
    web: Option<&Fact>,
) -> Option<Fact<ProjectKind>> {
    // Libraries also use Vite, so it shows a frontend only together with an HTML page.
    let has_page = context.files.find(&context.dir, &["index.html"]).is_some();
    let frontend = find_library(package, FRONTEND_LIBRARIES)
        .filter(|library| library.value != "vite" || has_page)
        .map(|library| library.with_value(ProjectKind::Frontend));
    let server = server_kind(context, package, web, frontend.is_some());
    let may_be_cli = (server.is_none() && frontend.is_none())
        || find_library(package, ARGUMENT_PARSERS).is_some();
    let cli = match &package.executable {
        Some(executable) if may_be_cli => Some(executable.with_value(ProjectKind::Cli)),
        _ => None,
    };
    let combined = [server, frontend, cli].into_iter().flatten().reduce(combine_kinds);
    combined.or(package.language.as_ref().map(|language| language.with_value(ProjectKind::Library)))
}

/// Returns `WebApi`, with the evidence as its source, if the package is a server.
fn server_kind(
    context: &PackageContext,
    package: &Package,
    web: Option<&Fact>,
    is_frontend: bool,
) -> Option<Fact<ProjectKind>> {
    // Go or Rust code that has no executable is a library for servers, not a server.
    let is_compiled = package
        .language
        .as_ref()
        .is_some_and(|language| ["go", "rust"].contains(&language.value.as_str()));
    if is_compiled && package.executable.is_none() && web.is_none() {
        return None;
    }
    let listener = context.feature_matches.iter().find(|matched| matched.feature.is_server());
    // In a Cargo workspace, the helper programs depend on the server's framework too.
    if package.start_dir.is_some() && listener.is_none() {
        return None;
    }
    if let Some(framework) = find_library(package, SERVER_LIBRARIES) {
        return Some(framework.with_value(ProjectKind::WebApi));
    }
    if is_frontend {
        return None;
    }
    if let Some(web) = web {
        return Some(web.with_value(ProjectKind::WebApi));
    }
    Some(listener?.fact(ProjectKind::WebApi))
}

/// The package's first library that is among `names`. A Go module may have a suffix such as `/v2`.
fn find_library<'a>(package: &'a Package, names: &[&str]) -> Option<&'a Fact> {
    package.libraries.iter().find(|library| {
        names
            .iter()
            .any(|name| library.value == *name || library.value.starts_with(&format!("{name}/v")))
    })
}

fn combine_kinds(first: Fact<ProjectKind>, second: Fact<ProjectKind>) -> Fact<ProjectKind> {
    Fact::new(first.value.combine(second.value), format!("{}, {}", first.source, second.source))
}
