//! Who belongs to the hub, and what each is called.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::error::{Error, Kind, Result};
use crate::fs::{TreePath, real_path};
use crate::git::Repo;
use crate::notes::listed;
use crate::workspace::Workspace;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Main,
    Worktree,
    Repository,
}

#[derive(Clone, Debug, Serialize)]
pub struct Member {
    /// Its folder's name, or its path where two share that.
    pub name: String,
    pub path: String,
    pub kind: Role,
    pub branch: Option<String>,
    pub is_current: bool,
    /// Whether it is still where it was.
    pub exists: bool,
    #[serde(skip)]
    root: PathBuf,
}

#[derive(Debug, Serialize)]
pub struct Members {
    pub members: Vec<Member>,
}

#[derive(Debug, Serialize)]
pub struct Registration {
    pub path: String,
    pub is_member: bool,
    pub changed: bool,
}

impl Member {
    pub fn open(&self, from: &Workspace) -> Result<Workspace> {
        let opened = self.exists.then(|| from.open_other(&self.root)).transpose()?;
        opened.filter(|opened| opened.repo().root == self.root).ok_or_else(|| {
            Error::new(Kind::Io, format!("{} is no longer at {}", self.name, self.path)).hint(match self.kind {
                Role::Repository => "register its new place with `git env hub add`, or drop it with `git env hub remove`",
                _ => "tell git with `git worktree repair`, or `git worktree prune`",
            })
        })
    }
}

pub fn list(workspace: &Workspace) -> Result<Members> {
    let trees = workspace.repo().worktrees()?.into_iter();
    let mut all: Vec<_> = trees
        .map(|tree| {
            (tree.root, tree.branch, if tree.is_main { Role::Main } else { Role::Worktree })
        })
        .collect();
    for root in workspace.store.registered()? {
        all.extend(all.iter().all(|(known, ..)| *known != root).then_some((
            root,
            None,
            Role::Repository,
        )));
    }
    let member = |(root, branch, kind): &(PathBuf, Option<String>, Role)| {
        let is_unique =
            all.iter().filter(|(other, ..)| other.file_name() == root.file_name()).count() == 1;
        let name = root.file_name().filter(|_| is_unique).unwrap_or(root.as_os_str());
        Member {
            name: name.to_string_lossy().into_owned(),
            path: root.to_string_lossy().into_owned(),
            kind: *kind,
            branch: branch.clone(),
            is_current: *root == workspace.repo().root,
            exists: root.join(".git").exists(),
            root: root.clone(),
        }
    };
    Ok(Members { members: all.iter().map(member).collect() })
}

fn absolute(typed: &Path) -> PathBuf {
    real_path(&std::path::absolute(typed).unwrap_or(typed.to_owned()))
}

impl Members {
    pub(super) fn main(&self) -> Result<&Member> {
        self.members.iter().find(|member| member.kind == Role::Main).ok_or_else(|| {
            Error::new(Kind::Usage, "this bare repository has no work tree on its main branch")
                .hint("name the source with `--from`")
        })
    }

    /// By its name, its path or its branch. `main` is also the main work tree, and `.` this one.
    pub(super) fn find(&self, wanted: &str) -> Result<&Member> {
        let path = absolute(wanted.as_ref());
        let tests: [&dyn Fn(&Member) -> bool; 5] = [
            &|member| member.name == wanted,
            &|member| wanted == "main" && member.kind == Role::Main,
            &|member| member.branch.as_deref() == Some(wanted),
            &|member| wanted == "." && member.is_current,
            &|member| member.root == path,
        ];
        tests.iter().find_map(|fits| self.members.iter().find(|member| fits(member))).ok_or_else(
            || {
                let names = || self.members.iter().map(|member| member.name.as_str());
                Error::new(Kind::Usage, format!("{wanted} is not in the hub"))
                    .hint(format!(
                        "it has {}; `git env hub add PATH` registers a repository",
                        listed(names())
                    ))
                    .suggest(wanted, names())
            },
        )
    }
}

pub fn named(workspace: &Workspace, wanted: &str) -> Result<Workspace> {
    list(workspace)?.find(wanted)?.open(workspace)
}

pub fn add(workspace: &Workspace, typed: &Path) -> Result<Registration> {
    let repo =
        Repo::at(&absolute(typed), &TreePath::default()).map_err(|error| match error.kind {
            Kind::NotARepository => {
                Error::new(error.kind, format!("{} is not in a work tree", typed.display()))
            }
            _ => error,
        })?;
    let is_own = repo.common_dir == workspace.repo().common_dir;
    let changed =
        !is_own && workspace.store.update_registered(|all| all.insert(repo.root.clone()))?;
    Ok(Registration { path: repo.root.to_string_lossy().into_owned(), is_member: true, changed })
}

pub fn remove(workspace: &Workspace, wanted: &str) -> Result<Registration> {
    let members = list(workspace)?;
    let member = members.find(wanted)?;
    if member.kind != Role::Repository {
        return Err(Error::new(
            Kind::Refused,
            format!("{} is a work tree of this repository, and so always in its hub", member.name),
        )
        .hint("`git worktree remove` removes it"));
    }
    let changed = workspace.store.update_registered(|all| all.remove(&member.root))?;
    Ok(Registration { path: member.path.clone(), is_member: false, changed })
}
