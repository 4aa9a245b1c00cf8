//! Links at a fixed address on Linux. Otherwise the loader patches over 20,000 pointers at each start,
//! most of them for the MCP server, the UI and the keychain, which `get` and the hook never use.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
