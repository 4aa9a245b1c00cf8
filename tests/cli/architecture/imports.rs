//! Finds which source file imports from which, and the cycles among them.

use std::collections::{BTreeMap, BTreeSet};

use regex::bytes::Regex;

use super::sources::Source;

/// For each file, the files whose items it names.
pub type Graph<'a> = BTreeMap<&'a str, BTreeSet<&'a str>>;

/// A module path, followed by the name of an item.
type ItemPath = Vec<String>;

pub fn graph(sources: &[Source]) -> Graph<'_> {
    let by_module: BTreeMap<_, _> = sources.iter().map(|it| (it.module.clone(), it)).collect();
    let mut graph = Graph::new();
    for source in sources {
        let targets = used_paths(source).into_iter().filter_map(|it| defining_file(&by_module, it));
        let others = targets.filter(|target| *target != source.name);
        graph.insert(&source.name, others.collect());
    }
    graph
}

/// The files that are part of an import cycle, each with the files of its cycle that it imports.
pub fn cycles<'a>(graph: &Graph<'a>) -> Graph<'a> {
    let reachable = |start: &'a str| {
        let (mut seen, mut open) = (BTreeSet::new(), vec![start]);
        while let Some(file) = open.pop() {
            open.extend(graph[file].iter().filter(|next| seen.insert(**next)));
        }
        seen
    };
    let reach: Graph = graph.keys().map(|file| (*file, reachable(file))).collect();
    let mut cycles = graph.clone();
    for (file, imports) in &mut cycles {
        imports.retain(|import| reach[import].contains(file));
    }
    cycles.retain(|_, imports| !imports.is_empty());
    cycles
}

/// Each `a::b::C` in `code`. A list in braces gives one path for each of its names.
fn paths_in(code: &str) -> Vec<ItemPath> {
    thread_local! {
        static PATH: Regex = Regex::new(r"(?-u)((?:\w+::)+)(\w+|\{[^}]*\})").unwrap();
    }
    let mut paths = Vec::new();
    for found in PATH.with(|pattern| pattern.captures_iter(code.as_bytes()).collect::<Vec<_>>()) {
        let [prefix, names] = found.extract().1.map(|part| str::from_utf8(part).unwrap());
        for name in names.trim_matches(['{', '}']).split(',') {
            let Some(name) = name.split_whitespace().next() else { continue };
            paths.push(format!("{prefix}{name}").split("::").map(String::from).collect());
        }
    }
    paths
}

/// The paths in the `pub use` statements of `source`, and the rest of its code.
fn split_reexports(source: &Source) -> (Vec<ItemPath>, String) {
    let (mut reexports, mut rest) = (Vec::new(), String::new());
    for statement in source.code.split_inclusive(';') {
        let start = statement.trim_start();
        if start.starts_with("pub use ") || start.starts_with("pub(super) use ") {
            reexports.extend(paths_in(statement));
        } else {
            rest.push_str(statement);
        }
    }
    (reexports, rest)
}

/// The paths that `source` uses, from the root of the crate. A re-export alone is not a use.
fn used_paths(source: &Source) -> Vec<ItemPath> {
    let (mut paths, rest) = split_reexports(source);
    let words: BTreeSet<_> = rest.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    let is_module = |name: &str| rest.contains(&format!("mod {name};"));
    paths.retain(|path| path.last().is_some_and(|it| words.contains(&**it) && !is_module(it)));
    paths.extend(paths_in(&rest));
    paths.iter().filter_map(|path| from_root(source, path)).collect()
}

/// `None` for a path into another crate, or one that starts with an imported name.
fn from_root(source: &Source, path: &[String]) -> Option<ItemPath> {
    let (first, rest) = path.split_first()?;
    match first.as_str() {
        "crate" => Some(rest.to_vec()),
        "super" => Some([&source.module[..source.module.len() - 1], rest].concat()),
        "self" => Some([&source.module, rest].concat()),
        _ if source.code.contains(&format!("mod {first};")) => {
            Some([&source.module, path].concat())
        }
        _ => None,
    }
}

/// Follows re-exports to the file that defines an item. `None` if the path is a module of modules.
fn defining_file<'a>(sources: &BTreeMap<ItemPath, &'a Source>, path: ItemPath) -> Option<&'a str> {
    let depth = (1..=path.len()).rev().find(|depth| sources.contains_key(&path[..*depth]))?;
    let source = sources[&path[..depth]];
    let Some(item) = path.get(depth).filter(|item| *item != "self") else {
        return (!source.name.ends_with("mod.rs")).then_some(&source.name);
    };
    let (reexports, _) = split_reexports(source);
    match reexports.iter().find(|reexport| reexport.last() == Some(item)) {
        Some(reexport) => defining_file(sources, from_root(source, reexport)?),
        None => Some(&source.name),
    }
}
