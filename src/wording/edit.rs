//! The text for the notes and hints of `edit`.

use super::text::Wording;
use crate::config::SETTINGS_FILE;
use crate::diagnostic::{EditHint, EditNote, ValueType};
use crate::display::{comma_list, toml_key};
use crate::shell::shell_word;

const USE_STRING_TYPE: &str = "; use `--type string` to write it as text";

impl Wording for EditNote {
    fn text(&self) -> String {
        match self {
            Self::NothingStaged => "nothing is staged".into(),
            Self::BrowserPrefixRemoved { key, prefix } => {
                format!("without the prefix {prefix}, code in the browser cannot read {key}")
            }
            Self::DeclaredSecret { key } => format!(
                "the name {key} does not say that it is a secret, so the rename declares \
                 `secret = true` for it in {SETTINGS_FILE}"
            ),
            Self::StillStaged { keys } => {
                format!(
                    "these changes are still staged, and were not applied: {}",
                    comma_list(keys)
                )
            }
            Self::ApplyWillRefuse { problems } => {
                format!(
                    "`git env apply` will refuse this change until you fix these errors: {problems}"
                )
            }
            Self::ReplacesStagedChanges { keys } => {
                format!("the new text replaces the staged changes to {}", comma_list(keys))
            }
            Self::RemovalStillStaged { key, file } => format!(
                "the removal of {key} from {file} is still staged, so applying it deletes the \
                 value instead of moving it"
            ),
            Self::EnvironmentValuesOverridden { environment, overrides } => {
                let keys = overrides.iter().map(|found| format!("{} ({})", found.key, found.place));
                format!(
                    "a higher layer overrides these variables of the environment \
                     `{environment}`: {}",
                    comma_list(keys)
                )
            }
            Self::OtherEnvironmentSelected => {
                "GIT_ENV or -e names another environment, which overrides `git env use`".into()
            }
            Self::SecretRedirected { key, file, is_tracked, local_file } => {
                let verb = if *is_tracked { "tracks" } else { "does not ignore" };
                format!("{key} is a secret and git {verb} {file}, so it goes to {local_file}")
            }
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
            Self::ChangedThroughYamlAnchor { keys } => {
                format!("through a YAML anchor, this edit also changes {}", comma_list(keys))
            }
            Self::StillSetThroughYamlAnchor { key } => {
                format!("{key} is still set through a YAML anchor")
            }
            Self::StillSet { key, source } => format!("{key} is still set by {source}"),
            Self::UndefinedReferences { key, names } => {
                format!("{key} refers to {}, which is not set here", comma_list(names))
            }
            Self::ServiceUsesOtherFile { service, key, source } => {
                format!("{service} takes {key} from {source}")
            }
            Self::OverriddenInPackages { key, files } => format!(
                "{key} is also set in {}, so the new value is not used there",
                comma_list(files)
            ),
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
                format!("`{key}` is new, and {file} already has `{similar_key}`; check for a typo")
            }
            Self::JavaReadsBomAsKey { key, file } => format!(
                "{file} starts with a byte order mark, which Java reads as a part of `{key}`; \
                 save the file without the mark"
            ),
            Self::TypeChosen { key, new } => {
                format!("`{key}` is written as {}{}", type_text(*new), string_type_advice(*new))
            }
            Self::TypeChanged { key, old, new } => format!(
                "`{key}` was {}, and becomes {}{}",
                type_text(*old),
                type_text(*new),
                string_type_advice(*new)
            ),
            Self::TrailingZeroIgnored { key } => {
                format!("`{key}` stays a number, so its trailing zero is ignored{USE_STRING_TYPE}")
            }
            Self::LoaderDoesNotExpand { key, loader } => {
                format!(
                    "the {loader} loader does not expand references, so it reads the value of \
                     {key} as plain text"
                )
            }
            Self::MisreadByLoaders { key, loaders } => misread_text(&comma_list(loaders), key),
            Self::MisreadByNewerDotenvExpand { key } => {
                misread_text("newer versions of dotenv-expand", key)
            }
        }
    }
}

fn type_text(value_type: ValueType) -> &'static str {
    match value_type {
        ValueType::String => "a string",
        ValueType::Number => "a number",
        ValueType::Boolean => "a boolean",
        ValueType::Null => "null",
        ValueType::Date => "a date",
        ValueType::ListOrMap => "a list or a map",
    }
}

fn string_type_advice(chosen: ValueType) -> &'static str {
    if chosen == ValueType::String { "" } else { USE_STRING_TYPE }
}

fn misread_text(loaders: &str, key: &str) -> String {
    format!(
        "{loaders} would read {key} differently, because its value contains characters that \
         loaders do not all treat the same way (such as `$`, `#`, quotes or backslashes)"
    )
}

impl Wording for EditHint {
    fn text(&self) -> String {
        match self {
            Self::RenameFromRoot => String::from(
                "to rename the key everywhere, run `git env mv` at the root of the work tree, \
                 without `-s` or `-f`",
            ),
            Self::ResetOverrideFirst { quoted_name } => {
                format!("first discard the override with `git env reset --temporary {quoted_name}`")
            }
            Self::UnsetBeforeRename { quoted_name } => format!(
                "choose another name, or first remove that key with `git env unset {quoted_name}`"
            ),
            Self::DeclareSecret { key } => format!(
                "choose another name, or first declare `secret = true` for {} under [vars] in \
                 {SETTINGS_FILE}",
                toml_key(key)
            ),
            Self::DeclareNotSecret { key } => format!(
                "if the value is public, first declare `secret = false` for {} under [vars] in \
                 {SETTINGS_FILE}",
                toml_key(key)
            ),
            Self::ShowStagedChanges => "`git env status` shows what is staged".into(),
            Self::ApplyOrResetFirst { quoted_name } => {
                format!("first run `git env apply {quoted_name}`, or `git env reset {quoted_name}`")
            }
            Self::ResetAndStageAgain { quoted_name } => {
                format!("discard the change with `git env reset {quoted_name}`, and stage it again")
            }
            Self::KeepManualEditOrSetAgain { key, quoted_name } => {
                format!(
                    "keep the manual edit with `git env reset {quoted_name}`, or set {key} again"
                )
            }
            Self::KeepManualEditOrWriteAgain { quoted_name } => {
                format!(
                    "keep the manual edit with `git env reset {quoted_name}`, or write the file \
                     again"
                )
            }
            Self::ResetDependentChanges => {
                "to discard those changes too, also name their keys, or name their file".into()
            }
            Self::ResetRemoval { quoted_name } => {
                format!("keep the value in that file with `git env reset {quoted_name}`")
            }
            Self::CreateEnvironment { name } => format!(
                "to create the environment, set a variable with `git env set -e {} KEY=VALUE \
                 --apply`",
                shell_word(name)
            ),
            Self::NameFile => "name a file with -f".into(),
            Self::NameFileOrListLayers { file } => format!(
                "write to that file anyway with `-f {}`, or list the app's files in the `layers` \
                 setting",
                shell_word(file)
            ),
            Self::CopyBaseFileFirst { file } => {
                format!("copy .env to {file} first, so that it has every variable")
            }
            Self::KeyIsInOtherFiles { files } => {
                format!("the key is set in {}; name the file with -f", comma_list(files))
            }
            Self::ChangeKeyInSubdirectory { directory, service } => {
                let text = format!(
                    "to change the existing variable, go to {} first",
                    shell_word(directory)
                );
                match service {
                    Some(service) => format!("{text}, or add `-s {service}`"),
                    None => text,
                }
            }
            Self::SetValueInsteadOfGenerating { key } => format!(
                "give the value yourself with `git env set {key}`, or use `--allow invalid`"
            ),
            Self::SetEverywhere { undo_first } => {
                let undo = if *undo_first { "run `git env undo`, then " } else { "" };
                format!("to change the copies too, {undo}set the value again with `--everywhere`")
            }
            Self::VariableNameSyntax => {
                "a variable name consists of letters, digits, `_`, `.` and \
                                         `-`, as in `git env set API_URL=http://localhost`"
                    .into()
            }
            Self::SetIntendedValue { key } => {
                format!("first set the value that you want with `git env set {}`", shell_word(key))
            }
            Self::OmitTemporaryFlag => "leave out `--temporary`".into(),
            Self::KeepReferenceInFile => {
                "set the variable in a file, where the reference is not replaced with the secret"
                    .into()
            }
            Self::OmitTypeFlag => {
                "leave out --type, or name a JSON, YAML or TOML file with -f".into()
            }
            Self::SetInnerKeyOrType => {
                "set one of the inner keys, or use `--type` to replace them all".into()
            }
            Self::EncodeValueOrUseFile => "encode the value (for example as base64), or save it \
                                           in its own file and set the variable to that path"
                .into(),
            Self::WritePlainAssignment => {
                "use only letters, digits and `_` in the name, and write \
                                           the line as NAME=value, with nothing before or after it"
                    .into()
            }
            Self::EncodeValueOrDeclareLoader => {
                "encode the value (for example as base64); if only \
                                                 one of these loaders reads the file, name it with \
                                                 the `loader` setting"
                    .into()
            }
            Self::DeclareLoader => "name your app's loader with the `loader` setting, so that \
                                    values are quoted for that loader"
                .into(),
            Self::EditWithReveal { file } => format!(
                "secrets cannot be redacted in a file with a syntax error; fix it with `git env \
                 edit --reveal {}`",
                shell_word(file)
            ),
            Self::WriteSavedDraft { file, draft } => format!(
                "your edits are saved in a draft file; fix them, then run `git env write {} < {}`",
                shell_word(file),
                shell_word(draft)
            ),
            Self::UseEditor => "change the file with `git env edit` instead".into(),
            Self::AvoidAmbiguousMask => "make one change at a time, write the real value on that \
                                         line, or use `--reveal` to edit the real values"
                .into(),
        }
    }
}
