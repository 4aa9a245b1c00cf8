//! Lists, finds, adds and removes the members of the hub.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::diagnostic::HubHint;
use crate::error::{Error, Kind, Result};
use crate::fs::{TreePath, real_path};
use crate::git::Repo;
use crate::project::{Project, Selection, member_name};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum MemberKind {
    /// The main work tree of this repository.
    Main,
    /// A linked work tree of this repository.
    Worktree,
    /// Another repository, added with `hub add`.
    Repository,
}

/// A work tree or a repository in the hub.
#[derive(Clone, Debug, Serialize)]
pub struct Member {
    /// The name of the member's directory, or its full path if two members have the same name.
    pub name: String,
    pub path: String,
    pub kind: MemberKind,
    pub branch: Option<String>,
    pub is_current: bool,
    /// `false` if the member was moved or deleted.
    pub exists: bool,
    #[serde(skip)]
    root: PathBuf,
}

#[derive(Debug)]
pub struct Members {
    pub members: Vec<Member>,
}

/// The result of `hub add` or `hub remove`.
#[derive(Debug, Serialize)]
pub struct Registration {
    pub path: String,
    pub is_member: bool,
    pub changed: bool,
}

/// Another work tree, with the same directory and environment selected as in this work tree.
pub struct OpenedMember {
    pub project: Project,
    pub selection: Selection,
}

impl Member {
    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    /// Opens this member's work tree. Fails if it was moved or deleted.
    pub fn open(&self, project: &Project, selection: &Selection) -> Result<OpenedMember> {
        if self.exists {
            let other = project.open_other(&self.root, &selection.directory)?;
            if other.repo().root == self.root {
                let selection = other.select(selection.named_environment())?;
                return Ok(OpenedMember { project: other, selection });
            }
        }
        let hint = match self.kind {
            MemberKind::Repository => HubHint::UpdateMovedRepository,
            MemberKind::Main | MemberKind::Worktree => HubHint::RepairOrPruneWorktree,
        };
        Err(Error::new(Kind::Io, format!("{} is no longer at {}", self.name, self.path)).hint(hint))
    }
}

/// A member before it has a name. The name depends on the names of the other members.
struct Location {
    root: PathBuf,
    branch: Option<String>,
    kind: MemberKind,
}

/// Lists this repository's work trees, and then the added repositories.
pub fn list(project: &Project) -> Result<Members> {
    let mut locations = Vec::new();
    for worktree in project.repo().worktrees()? {
        let kind = if worktree.is_main { MemberKind::Main } else { MemberKind::Worktree };
        locations.push(Location { root: worktree.root, branch: worktree.branch, kind });
    }
    for root in project.store.hub_repositories()? {
        if locations.iter().all(|known| known.root != root) {
            locations.push(Location { root, branch: None, kind: MemberKind::Repository });
        }
    }

    let roots: Vec<_> = locations.iter().map(|location| location.root.clone()).collect();
    let mut members = Vec::new();
    for Location { root, branch, kind } in &locations {
        members.push(Member {
            name: member_name(root, &roots),
            path: root.to_string_lossy().into_owned(),
            kind: *kind,
            branch: branch.clone(),
            is_current: *root == project.repo().root,
            exists: root.join(".git").exists(),
            root: root.clone(),
        });
    }
    Ok(Members { members })
}

fn absolute_real_path(path: &Path) -> PathBuf {
    real_path(&std::path::absolute(path).unwrap_or(path.to_owned()))
}

impl Members {
    /// The main work tree.
    pub(super) fn main(&self) -> Result<&Member> {
        self.members.iter().find(|member| member.kind == MemberKind::Main).ok_or_else(|| {
            Error::new(Kind::Usage, "this bare repository has no work tree on its main branch")
                .hint(HubHint::NameSource)
        })
    }

    /// Finds a member by its name, branch or path. `main` also means the main work tree, and `.`
    /// means this work tree.
    pub(super) fn find(&self, wanted: &str) -> Result<&Member> {
        let path = absolute_real_path(wanted.as_ref());
        // An earlier kind of match has priority over a later kind.
        let matchers: [&dyn Fn(&Member) -> bool; 5] = [
            &|member| member.name == wanted,
            &|member| wanted == "main" && member.kind == MemberKind::Main,
            &|member| member.branch.as_deref() == Some(wanted),
            &|member| wanted == "." && member.is_current,
            &|member| member.root == path,
        ];
        for matches in matchers {
            if let Some(member) = self.members.iter().find(|member| matches(member)) {
                return Ok(member);
            }
        }
        let names: Vec<_> = self.members.iter().map(|member| member.name.clone()).collect();
        Err(Error::new(Kind::Usage, format!("{wanted} is not in the hub"))
            .hint(HubHint::AvailableMembers { names: names.clone() })
            .suggest(wanted, names.iter().map(String::as_str)))
    }
}

/// Opens the member that has `wanted` as its name, branch or path.
pub fn open_member(project: &Project, selection: &Selection, wanted: &str) -> Result<OpenedMember> {
    list(project)?.find(wanted)?.open(project, selection)
}

/// Adds the repository at `path` to the hub. A work tree of this repository is already a member.
pub fn add(project: &Project, path: &Path) -> Result<Registration> {
    let repo = match Repo::open_at(&absolute_real_path(path), &TreePath::default()) {
        Err(error) if error.kind == Kind::NotARepository => {
            let message = format!("{} is not in a work tree", path.display());
            return Err(Error::new(error.kind, message));
        }
        result => result?,
    };
    let is_this_repository = repo.common_dir == project.repo().common_dir;
    let changed = !is_this_repository
        && project.store.update_hub_repositories(|roots| roots.insert(repo.root.clone()))?;
    Ok(Registration { path: repo.root.to_string_lossy().into_owned(), is_member: true, changed })
}

/// Removes an added repository from the hub. Its files are not changed.
pub fn remove(project: &Project, wanted: &str) -> Result<Registration> {
    let members = list(project)?;
    let member = members.find(wanted)?;
    if member.kind != MemberKind::Repository {
        let message = format!(
            "{} is a work tree of this repository, so it is always in the hub",
            member.name
        );
        return Err(Error::new(Kind::Refused, message).hint(HubHint::RemoveWorktreeWithGit));
    }
    let changed = project.store.update_hub_repositories(|roots| roots.remove(&member.root))?;
    Ok(Registration { path: member.path.clone(), is_member: false, changed })
}
