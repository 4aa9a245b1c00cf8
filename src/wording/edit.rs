//! The text for the notes and hints of `edit`.

use super::text::Wording;
use crate::diagnostic::{EditHint, EditNote, ValueType};
use crate::display::comma_list;
use crate::shell::shell_word;

const USE_STRING_TYPE: &str = "; use `--type string` to write it as text";

impl Wording for EditNote {
    fn text(&self) -> String {
        match self {
            Self::NothingStaged => "nothing is staged".into(),
            Self::StillStaged { keys } => {
                format!("still staged, and not applied: {}", comma_list(keys))
            }
            Self::ApplyWillRefuse { problems } => {
                format!("`git env apply` will refuse this until it is fixed: {problems}")
            }
            Self::ReplacesStagedChanges { keys } => {
                format!("this replaces what was staged for {}", comma_list(keys))
            }
            Self::RemovalStillStaged { key, file } => format!(
                "the removal of {key} from {file} is still staged, so applying it deletes the \
                 value instead of moving it"
            ),
            Self::EnvironmentValuesOverridden { environment, overrides } => {
                let keys = overrides.iter().map(|found| format!("{} ({})", found.key, found.place));
                format!(
                    "a higher layer overrides these values of {environment}: {}",
                    comma_list(keys)
                )
            }
            Self::OtherEnvironmentSelected => {
                "GIT_ENV or -e names another environment, and overrides this choice".into()
            }
            Self::SecretRedirected { key, commit_risk, file, local_file } => format!(
                "{key} is a secret and git {commit_risk} {file}, so it goes to {local_file}"
            ),
            Self::KeyAlsoInSubdirectory { key, files } => format!(
                "{key} is new in this directory; its value in {} does not change",
                comma_list(files)
            ),
            Self::FileIsShared { file, readers } => format!(
                "{file} is shared once it is committed, and {} can read it",
                comma_list(readers)
            ),
            Self::FileNotSpecificToService { file } => format!(
                "{file} is in a parent directory, so other services may read it too; use -f to \
                 name another file"
            ),
            Self::FileNotRead { app, file } => format!("{app} does not read {file}"),
            Self::OldValueHasCopies { key, copies } => {
                let places = copies.iter().map(|copy| format!("{} ({})", copy.place, copy.key));
                format!("the old value of {key} is still in {}", comma_list(places))
            }
            Self::ChangedThroughAnchor { keys } => {
                format!("through an anchor, this also changes {}", comma_list(keys))
            }
            Self::StillSetThroughAnchor { key } => format!("{key} is still set through an anchor"),
            Self::StillSet { key, source } => format!("{key} is still set by {source}"),
            Self::UndefinedReferences { key, names } => {
                format!("{key} refers to {}, which is not set here", comma_list(names))
            }
            Self::ServiceUsesOtherFile { service, key, source } => {
                format!("{service} takes {key} from {source}")
            }
            Self::OverriddenTemporarily { key, file } => {
                format!("{key} has a temporary override, so its value in {file} is not used")
            }
            Self::OverriddenByShell { key, file } => {
                format!("{key} is set in your shell, which overrides its value in {file}")
            }
            Self::OverriddenByLayer { key, file, source } => {
                format!("{source} overrides {key} in {file}")
            }
            Self::PossibleTypo { key, file, similar_key } => {
                format!("{key} is new, and {file} has {similar_key}; check for a typo")
            }
            Self::TypeChosen { key, new } => {
                format!("{key} is written as {}{}", new.description, string_type_advice(*new))
            }
            Self::TypeChanged { key, old, new } => format!(
                "{key} was {}, and becomes {}{}",
                old.description,
                new.description,
                string_type_advice(*new)
            ),
            Self::TrailingZeroIgnored { key } => {
                format!("{key} stays a number, so its trailing zero is ignored{USE_STRING_TYPE}")
            }
            Self::DotenvDoesNotExpand { key } => {
                format!("dotenv does not expand references, and reads {key} as it is written")
            }
            Self::MisreadByLoaders { key, loaders } => misread_text(&comma_list(loaders), key),
            Self::MisreadByNewerDotenvExpand { key } => {
                misread_text("newer versions of dotenv-expand", key)
            }
        }
    }
}

fn string_type_advice(chosen: ValueType) -> &'static str {
    if chosen.is_string { "" } else { USE_STRING_TYPE }
}

fn misread_text(loaders: &str, key: &str) -> String {
    format!(
        "{loaders} would read {key} differently, because its value contains characters that \
         loaders do not all treat the same way"
    )
}

impl Wording for EditHint {
    fn text(&self) -> String {
        match self {
            Self::ShowStagedChanges => "`git env status` shows what is staged".into(),
            Self::ApplyOrResetFirst { quoted_name } => {
                format!("first run `git env apply {quoted_name}`, or `git env reset {quoted_name}`")
            }
            Self::ResetAndStageAgain { quoted_name } => {
                format!("drop it with `git env reset {quoted_name}`, and stage it again")
            }
            Self::KeepHandEditOrSetAgain { key, quoted_name } => {
                format!("keep the hand edit with `git env reset {quoted_name}`, or set {key} again")
            }
            Self::KeepHandEditOrWriteAgain { quoted_name } => {
                format!("keep the hand edit with `git env reset {quoted_name}`, or write it again")
            }
            Self::ResetDependentChanges => {
                "to drop those changes too, also name their keys, or name their file".into()
            }
            Self::ResetRemoval { quoted_name } => {
                format!("keep it there with `git env reset {quoted_name}`")
            }
            Self::CreateEnvironment { name } => format!(
                "to create it, set a variable with `git env set -e {} KEY=VALUE --apply`",
                shell_word(name)
            ),
            Self::NameFile => "name a file with -f".into(),
            Self::NameFileOrListLayers { file } => format!(
                "write it anyway with `-f {}`, or list the app's files in the `layers` setting",
                shell_word(file)
            ),
            Self::CopyBaseFileFirst { file } => {
                format!("copy .env to {file} first, so that it has every key")
            }
            Self::KeyIsInOtherFiles { files } => {
                format!("it is in {}; name the file with -f", comma_list(files))
            }
            Self::ChangeKeyInSubdirectory { directory, service } => {
                let text = format!("to change it there, go to {} first", shell_word(directory));
                match service {
                    Some(service) => format!("{text}, or add `-s {service}`"),
                    None => text,
                }
            }
            Self::SetEverywhere { undo_first } => {
                let undo = if *undo_first { "run `git env undo`, then " } else { "" };
                format!("to change its copies too, {undo}set it again with `--everywhere`")
            }
            Self::VariableNameSyntax => "a name is letters, digits, `_`, `.` and `-`, as in \
                                         `git env set API_URL=http://localhost`"
                .into(),
            Self::SetIntendedValue { key } => {
                format!("first set the value that you want with `git env set {}`", shell_word(key))
            }
            Self::OmitTemporaryFlag => "leave out `--temporary`".into(),
            Self::KeepReferenceInFile => "set it in a file, where it stays a reference".into(),
            Self::OmitTypeFlag => {
                "leave out --type, or name a JSON, YAML or TOML file with -f".into()
            }
            Self::SetInnerKeyOrType => {
                "set one of the keys inside it, or use `--type` to replace them all".into()
            }
            Self::EncodeValueOrUseFile => "encode the value (for example as base64), or save it \
                                           in its own file and set the variable to that path"
                .into(),
            Self::DeclareLoader => "name your app's loader with the `loader` setting, so that \
                                    values are quoted for that loader"
                .into(),
            Self::EditWithReveal { file } => format!(
                "secrets cannot be masked in a file with a syntax error; fix it with `git env \
                 edit --reveal {}`",
                shell_word(file)
            ),
            Self::UseEditor => "use `git env edit`".into(),
            Self::AvoidAmbiguousMask => "make one change at a time, write the real value there, \
                                         or use `--reveal` to edit the real values"
                .into(),
        }
    }
}
