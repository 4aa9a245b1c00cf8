//! `git env list`: lists the variables.

use crate::cli::complete::complete_names;
use crate::cli::flags::{FileFlag, PackageFlag, RefreshFlag};
use crate::cli::render;
use crate::cli::style::{BOLD, PLAIN};
use crate::cli::ui::{Exit, Render, Ui};
use crate::display::comma_list;
use crate::error::Result;
use crate::project::{Project, Selection};
use crate::query::{self, CompletionKind, Listing};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  git env list 'DB_*'")]
pub struct Args {
    /// List only names that contain this text, or that match it if it has a * wildcard
    #[arg(add = complete_names(CompletionKind::Keys))]
    pattern: Option<String>,
    #[command(flatten)]
    file: FileFlag,
    #[command(flatten)]
    service: PackageFlag,
    #[command(flatten)]
    refresh: RefreshFlag,
}

pub fn run(ui: &mut Ui, project: &Project, selection: &Selection, args: Args) -> Result<Exit> {
    let project = &args.refresh.apply(project);
    let selection = &args.service.select(project, selection)?;
    let file = args.file.path(project)?;
    let listing = query::list(project, selection, args.pattern.as_deref(), file.as_ref())?;
    let exit = ui.report(&listing)?;
    let is_empty = listing.variables.is_empty()
        && listing
            .packages
            .iter()
            .all(|it| it.variables.is_empty() && it.package.problem.is_none());
    if is_empty && !listing.unread_layers.is_empty() {
        let files = comma_list(&listing.unread_layers);
        ui.explain_empty_result(format!("the variables of {files} are not known"));
    } else if is_empty {
        let place = match file {
            Some(file) => file.to_string(),
            None => format!("environment {}", listing.environment),
        };
        // The pattern is not printed, because it could be a secret in the wrong place.
        ui.explain_empty_result(match args.pattern {
            Some(_) => format!("no name in {place} matches the pattern"),
            None => format!("nothing is set in {place}"),
        });
    }
    Ok(exit)
}

impl Render for Listing {
    fn render(&self, ui: &mut Ui) {
        render::variables(ui, "", &self.variables);
        let mut needs_gap = !self.variables.is_empty();
        for listed in self.packages.iter().filter(|listed| !listed.variables.is_empty()) {
            if std::mem::replace(&mut needs_gap, true) {
                ui.line(PLAIN, "");
            }
            ui.line(BOLD, format!("{}:", render::package_name(&listed.package)));
            render::variables(ui, "  ", &listed.variables);
        }
    }
}
