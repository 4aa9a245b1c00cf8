//! The ways in which a config file can be encrypted, whatever its syntax is.

/// How the stored bytes of a file protect its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encryption {
    None,
    /// The file is an `Envelope`, which git env encrypts and decrypts.
    Envelope,
    /// Another tool encrypted the values. Only the content shows this, never the file name.
    Foreign(EncryptionTool),
}

/// A tool whose files git env recognises, but does not decrypt by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EncryptionTool {
    Dotenvx,
    Sops,
    GitCrypt,
}
