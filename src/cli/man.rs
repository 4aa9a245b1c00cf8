//! Generates the man pages from the help texts. git shows them for `git env --help`.

use std::io;
use std::path::Path;

use clap_mangen::Man;

use super::help::{COMMAND_GROUPS, CommandGroup};
use crate::error::{Error, Result};
use crate::fs;

/// Writes one page for `root` and one for each visible command below it.
pub fn write_pages(root: clap::Command, directory: &Path) -> Result<()> {
    let mut root = root.disable_help_subcommand(true);
    root.build();
    write_page(&root, render_root_page(&root), directory)?;
    write_subcommand_pages(&root, directory)
}

fn write_subcommand_pages(parent: &clap::Command, directory: &Path) -> Result<()> {
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        write_page(command, render_page(command), directory)?;
        write_subcommand_pages(command, directory)?;
    }
    Ok(())
}

fn write_page(command: &clap::Command, text: io::Result<Vec<u8>>, directory: &Path) -> Result<()> {
    let path = directory.join(page(command).get_filename());
    let text = text.map_err(|cause| Error::io("write", &path, cause))?;
    fs::replace(&path, &text, 0o644)
}

fn page(command: &clap::Command) -> Man {
    // man joins neighbouring lines into one paragraph, so put an empty line before each example.
    let examples = command.get_after_help().map(|text| text.to_string().replace("\n  ", "\n\n  "));
    Man::new(command.clone().after_help(examples.unwrap_or_default()))
        .source("git env")
        .manual("Git Env Manual")
}

fn render_page(command: &clap::Command) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    page(command).render(&mut text)?;
    Ok(text)
}

/// Renders the page `git-env(1)`, which has a section for each group of commands.
fn render_root_page(root: &clap::Command) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    let root_page = page(root);
    root_page.render_title(&mut text)?;
    root_page.render_name_section(&mut text)?;
    root_page.render_synopsis_section(&mut text)?;
    root_page.render_description_section(&mut text)?;
    for group in COMMAND_GROUPS {
        page(&with_only_group(root, group)).render_subcommands_section(&mut text)?;
    }
    root_page.render_options_section(&mut text)?;
    root_page.render_extra_section(&mut text)?;
    root_page.render_version_section(&mut text)?;
    Ok(text)
}

/// A copy of `root` in which only the commands of `group` are visible, under the group's title.
fn with_only_group(root: &clap::Command, group: &CommandGroup) -> clap::Command {
    root.clone().subcommand_help_heading(group.title).mut_subcommands(|command| {
        let is_in_group = group.commands.contains(&command.get_name());
        command.hide(!is_in_group)
    })
}
