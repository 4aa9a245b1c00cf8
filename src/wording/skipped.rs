//! The reasons why files were not scanned, for a line that names several files.

/// The first match counts. A reason without a match, such as an error of the system, fits any number.
const PLURALS: [(&str, &str); 13] = [
    (
        "its Git LFS object is unreadable: it has the wrong size; check it",
        "their Git LFS objects have the wrong size; check them",
    ),
    ("its Git LFS object is", "their Git LFS objects are"),
    ("it is a repository of its own", "they are repositories of their own"),
    ("it is a pipe or a device", "they are pipes or devices"),
    ("it is an archive", "they are archives"),
    ("it is damaged, so only a part of it", "they are damaged, so only a part of each"),
    ("it is ", "they are "),
    ("it has ", "each has "),
    ("it ends ", "each ends "),
    ("it unpacks ", "each unpacks "),
    ("it matches ", "they match "),
    ("git stores it ", "git stores them "),
    ("a version is ", "versions are "),
];

/// `reason`, which is written for one file, as it reads for `count` files.
pub fn skip_reason(reason: &str, count: usize) -> String {
    let in_plural =
        |(one, several): &(&str, &str)| Some(format!("{several}{}", reason.strip_prefix(one)?));
    PLURALS.iter().filter(|_| count > 1).find_map(in_plural).unwrap_or_else(|| reason.to_owned())
}
