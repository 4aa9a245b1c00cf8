//! New objects in git's own format, as a pack for git to check and store.
//!
//! `git fast-import` would build the same pack, and then start a second git to unpack it. That costs
//! a fifth of a whole change.

use std::collections::BTreeMap;

use miniz_oxide::deflate::compress_to_vec_zlib;
use miniz_oxide::inflate::decompress_to_vec_zlib;
use sha2::Digest;

use crate::crypto::hex;

/// Each is its number in a pack.
#[derive(Clone, Copy)]
pub enum Type {
    Commit = 1,
    Tree = 2,
    Blob = 3,
}

pub struct Pack {
    /// Of the repository's hash, in bytes: SHA-1 or SHA-256.
    id_length: usize,
    objects: BTreeMap<Id, (Type, Vec<u8>)>,
}

type Id = Vec<u8>;

/// The mode and id of each entry. A folder's name ends in `/` here, since git sorts it so.
#[derive(Default)]
pub struct Tree(BTreeMap<Vec<u8>, (Vec<u8>, Id)>);

const FOLDER: &[u8] = b"40000";

impl Tree {
    pub fn put(&mut self, name: &str, kind: Type, id: Id) {
        let mode = if matches!(kind, Type::Tree) { FOLDER } else { b"100644" };
        self.insert(name.as_bytes(), mode, id);
    }

    fn insert(&mut self, name: &[u8], mode: &[u8], id: Id) {
        let ending: &[u8] = if mode == FOLDER { b"/" } else { b"" };
        self.0.insert([name, ending].concat(), (mode.to_vec(), id));
    }

    pub fn folders(&self) -> Vec<String> {
        let names = self.0.keys().filter_map(|name| name.strip_suffix(b"/"));
        names.map(|name| String::from_utf8_lossy(name).into_owned()).collect()
    }

    pub fn remove_folder(&mut self, name: &str) {
        self.0.remove(format!("{name}/").as_bytes());
    }
}

impl Pack {
    pub fn new(is_sha256: bool) -> Self {
        Self { id_length: if is_sha256 { 32 } else { 20 }, objects: BTreeMap::new() }
    }

    fn hash(&self, parts: [&[u8]; 2]) -> Id {
        match self.id_length {
            32 => {
                sha2::Sha256::new_with_prefix(parts[0]).chain_update(parts[1]).finalize().to_vec()
            }
            _ => sha1::Sha1::new_with_prefix(parts[0]).chain_update(parts[1]).finalize().to_vec(),
        }
    }

    pub fn add(&mut self, kind: Type, bytes: Vec<u8>) -> Id {
        let name = ["commit", "tree", "blob"][kind as usize - 1];
        let id = self.hash([format!("{name} {}\0", bytes.len()).as_bytes(), &bytes]);
        self.objects.insert(id.clone(), (kind, bytes));
        id
    }

    /// `None` if `bytes` are no tree.
    pub fn read_tree(&self, mut bytes: &[u8]) -> Option<Tree> {
        let mut tree = Tree::default();
        while !bytes.is_empty() {
            let (space, end) = (memchr::memchr(b' ', bytes)?, memchr::memchr(0, bytes)?);
            let (id, rest) = bytes[end + 1..].split_at_checked(self.id_length)?;
            tree.insert(bytes.get(space + 1..end)?, &bytes[..space], id.to_vec());
            bytes = rest;
        }
        Some(tree)
    }

    pub fn add_tree(&mut self, tree: &Tree) -> Id {
        let mut bytes = Vec::new();
        for (name, (mode, id)) in &tree.0 {
            let name = name.strip_suffix(b"/").unwrap_or(name);
            [mode, &b" "[..], name, b"\0", id].iter().for_each(|part| bytes.extend(*part));
        }
        self.add(Type::Tree, bytes)
    }

    pub fn ids(&self) -> impl Iterator<Item = String> {
        self.objects.keys().map(|id| hex(id))
    }

    /// Whether `file` is the object with this id, as git stores it outside a pack.
    pub fn is_loose_object(&self, id: &str, file: &[u8]) -> bool {
        decompress_to_vec_zlib(file).is_ok_and(|object| hex(&self.hash([&object, b""])) == id)
    }

    /// Whether git should keep it whole. Unpacking writes it all again, but small packs would pile up.
    pub fn is_large(&self) -> bool {
        self.objects.values().map(|(_, bytes)| bytes.len()).sum::<usize>() > 512 << 10
    }

    pub fn bytes(&self) -> Vec<u8> {
        let mut pack =
            [*b"PACK", 2_u32.to_be_bytes(), (self.objects.len() as u32).to_be_bytes()].concat();
        let is_large = self.is_large();
        for (kind, bytes) in self.objects.values() {
            // The size comes low bits first, four and then seven at a time. A high bit says that more follow.
            let (mut byte, mut size) =
                ((*kind as u8) << 4 | bytes.len() as u8 & 15, bytes.len() >> 4);
            while size > 0 {
                pack.push(byte | 128);
                (byte, size) = (size as u8 & 127, size >> 7);
            }
            pack.push(byte);
            // Ciphertext does not compress, and a pack that is unpacked need not.
            let level = u8::from(is_large && str::from_utf8(bytes).is_ok());
            pack.extend(compress_to_vec_zlib(bytes, level));
        }
        pack.extend(self.hash([&pack, b""]));
        pack
    }
}
