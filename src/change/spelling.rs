//! How a value is put in its file: with which type, or spelled for which loaders.

use super::stage::edit_of;
use crate::error::{Error, Kind, Result};
use crate::format::{Document, Loader, Setting, Template, Type, is_encrypted, suits_every_loader};
use crate::fs::TreePath;
use crate::notes::listed;
use crate::store::{Edit, State};
use crate::value::Value;
use crate::workspace::Workspace;

/// An edit that gives `key` this setting in `file`, as the `pending` version of that would spell it.
pub fn spelled_edit(
    workspace: &Workspace,
    [files, pending]: [&State; 2],
    file: &TreePath,
    key: &str,
    setting: &Setting,
) -> Result<Edit> {
    let speller = Speller { workspace, state: pending, document: &*pending.opened(file)?, key };
    Ok(edit_of(workspace, files, file, key, speller.of(setting)?))
}

pub struct Speller<'a> {
    pub workspace: &'a Workspace,
    pub state: &'a State,
    pub document: &'a Document,
    pub key: &'a str,
}

impl Speller<'_> {
    /// `setting` made exact, so that what is applied is what the diff showed.
    pub fn of(&self, setting: &Setting) -> Result<Setting> {
        let path = &self.document.path;
        match setting {
            Setting::Literal(text) | Setting::Template(text) if self.document.is_nested() => {
                self.typed(text)
            }
            _ if self.document.is_nested() => Ok(setting.clone()),
            Setting::Literal(text) | Setting::Typed(Type::String, text) => self.spelled(text),
            Setting::Typed(..) => Err(Error::new(
                Kind::Usage,
                format!("{path} is a dotenv file, where every value is a string"),
            )
            .hint("leave out --type, or name a JSON, YAML or TOML file with -f")),
            Setting::Template(text)
                if !Template::parse(text.expose()).needs_git_env()
                    && self.workspace.loaders_of(path, self.state).contains(&Loader::Dotenv) =>
            {
                self.workspace.notes.note(format!(
                    "dotenv does not expand references, and reads {} as it is written",
                    self.key
                ));
                Ok(setting.clone())
            }
            _ => Ok(setting.clone()),
        }
    }

    fn typed(&self, text: &Value) -> Result<Setting> {
        let (key, (old, mut new)) =
            (self.key, self.document.types(self.key, text).unwrap_or((None, Type::String)));
        if old == Some(Type::Json) && new != Type::Json && self.document.get(key).is_none() {
            let message = format!(
                "{key} holds other keys, which this value would replace; nothing was changed"
            );
            return Err(Error::new(Kind::Refused, message)
                .hint("set one of those, or say with `--type` what it is to become"));
        }
        // A password that happens to be digits is no number.
        let last = key.rsplit('.').next().unwrap_or(key);
        if old != Some(new)
            && new == Type::Number
            && !self.workspace.classifier.secrets_in(last, text).is_empty()
        {
            new = Type::String;
        }
        let choice = if new == Type::String { "" } else { "; `--type string` makes it text" };
        match old.filter(|old| *old != Type::Null) {
            Some(old) if old != new => self.workspace.notes.note(format!(
                "{key} was {}, and becomes {}{choice}",
                old.described(),
                new.described()
            )),
            None => self
                .workspace
                .notes
                .note(format!("{key} is written as {}{choice}", new.described())),
            Some(Type::Number) if text.expose().contains('.') && text.expose().ends_with('0') => {
                self.workspace
                    .notes
                    .note(format!("{key} stays a number, whose last zero means nothing{choice}"));
            }
            Some(_) => {}
        }
        if new == Type::Number {
            return Ok(Setting::Typed(new, self.document.number_for(key, text)));
        }
        Ok(Setting::Typed(new, text.clone()))
    }

    fn spelled(&self, value: &Value) -> Result<Setting> {
        let Self { workspace, document, key, .. } = *self;
        let loaders = workspace.loaders_of(&document.path, self.state);
        let setting = match loaders.first() {
            None => Setting::Literal(value.clone()),
            Some(first) => document
                .spell_for(key, value, &loaders)
                .or_else(|| document.spell_for(key, value, &[*first]))
                .ok_or_else(|| {
                    let message = format!(
                        "{} cannot read the value for {key} from {}, however it is written",
                        first.title(),
                        document.path
                    );
                    Error::new(Kind::Refused, message)
                        .hint("encode it, or keep it in a file of its own and set the path")
                })?,
        };
        if is_encrypted(&document.path) || loaders.is_empty() && suits_every_loader(value.expose())
        {
            return Ok(setting);
        }
        let asked = if loaders.is_empty() { &Loader::ALL[..] } else { &loaders };
        let misreaders =
            listed(document.misreaders(key, &setting, value, asked).into_iter().map(Loader::title));
        if loaders.is_empty() || !misreaders.is_empty() {
            let who =
                if misreaders.is_empty() { "newer versions of dotenv-expand" } else { &misreaders };
            workspace.notes.note(format!(
                "no spelling of {key}'s value suits every loader; this one is misread by {who}"
            ));
        }
        if loaders.is_empty() {
            workspace.notes.hint(
                "name your app's loader with the `loader` setting, and it is written for that one",
            );
        }
        Ok(setting)
    }
}
