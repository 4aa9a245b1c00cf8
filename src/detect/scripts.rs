//! Tells what the text of a script does, such as a script in `package.json`.

use super::context::PackageContext;
use super::pattern::Pattern;

/// Whether `script` runs several programs at the same time.
pub fn runs_several_programs(script: &str) -> bool {
    static RUNNER: Pattern = Pattern::new(
        r"\b(?:concurrently|conc|turbo|lerna|npm-run-all2?|run-p|foreman|overmind)\b|\bnx run-many| & ",
    );
    RUNNER.is_match(script)
}

/// Whether `script` only compiles the code, possibly after each change.
pub fn only_builds(script: &str) -> bool {
    static COMPILER: Pattern =
        Pattern::new(r"\A(?:tsc|tsup|babel|rollup|webpack|vite build)(?: [^&|;\n]*)?\z");
    COMPILER.is_match(script) && !script.contains("serve") && !script.contains("onSuccess")
}

/// Whether `script` compiles the code, among other things.
pub fn builds(script: &str) -> bool {
    static BUILD: Pattern = Pattern::new(
        r#"\b(?:tsc|tsup|esbuild|swc|babel|webpack|rollup)\b|\b(?:build|compile)(?:[:\s"']|\z)"#,
    );
    BUILD.is_match(script)
}

/// Whether `script` runs the output of a build without making it. A new clone does not have it.
pub fn needs_build(context: &PackageContext, script: &str) -> bool {
    static SERVES_BUILD: Pattern =
        Pattern::new(r"\b(?:(?:next|nuxt|nuxi|vite|astro) (?:start|preview)|remix-serve)\b");
    static OUTPUT: Pattern = Pattern::new(r#"[ "'](?:\./)?((?:dist|build|out|\.output)/[\w./-]*)"#);
    // Some projects keep their own scripts in `build`.
    let is_missing = |path: &str| {
        context.dir.join(path).is_none_or(|path| context.files.below(&path).next().is_none())
    };
    let runs_output = SERVES_BUILD.is_match(script)
        || OUTPUT.all(script).any(|found| {
            ["node", "bun "].iter().any(|runtime| found.before().contains(runtime))
                && !found.before().ends_with("--ignore")
                && is_missing(found.first_capture())
        });
    runs_output && !builds(script)
}
