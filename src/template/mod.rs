//! `template`: keeps templates such as `.env.example` and the layers in sync, in both directions.

mod allowed_files;
mod answers;
mod fill;
mod missing;
mod render;
mod selected;
mod update;

pub use allowed_files::{AllowedFiles, allow_file};
pub use answers::Question;
pub use fill::{BlankVariable, FillPlan};
pub use missing::{MissingKeys, find_missing_keys};
pub use update::update_template;
