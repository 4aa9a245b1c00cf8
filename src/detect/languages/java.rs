//! Describes a Java package that is built with Maven or Gradle.

use crate::detect::code::Feature;
use crate::detect::context::PackageContext;
use crate::detect::doubt::Doubt;
use crate::detect::fact::Fact;
use crate::detect::package::Package;
use crate::detect::pattern::Pattern;
use crate::fs::TreePath;

static NAME: Pattern = Pattern::new(r"(?s)\A(?:.*?</parent>)?.*?<artifactId>([\w.-]+)<");
static VERSION: Pattern = Pattern::new(
    r#"<(?:java\.version|maven\.compiler\.(?:release|source))>([\d.]+)|JavaLanguageVersion\.of\((\d+)|sourceCompatibility\s*=\s*\D*([\d.]+)"#,
);
static LIBRARY: Pattern =
    Pattern::new(r#"<artifactId>\s*([\w.-]+)|["'][\w.-]+:([\w.-]+)|\bid[ (]["']([\w.-]+)"#);
static MAIN: Pattern = Pattern::new(r"(mainClass)\b");

/// Fills in `package` from `pom.xml` or the Gradle build file and the other files of the package.
pub fn describe(context: &PackageContext, manifest: &TreePath, package: &mut Package) {
    let is_maven = manifest.file_name() == "pom.xml";
    let manager = if is_maven { "maven" } else { "gradle" };
    let wrapper = if is_maven { "mvnw" } else { "gradlew" };
    let installed_tool = if is_maven { "mvn" } else { "gradle" };
    let tool =
        context.files.find_above(&context.dir, &[wrapper]).map_or(installed_tool.into(), |file| {
            match context.relative_path(&file) {
                above if above.starts_with("../") => above,
                here => format!("./{here}"),
            }
        });
    let task =
        |maven: &str, gradle: &str| format!("{tool} {}", if is_maven { maven } else { gradle });
    package.name = context.captures_in(manifest, &NAME).pop().map(|name| name.value);
    package.language_version = context.captures_in(manifest, &VERSION).pop();
    package.libraries = context.captures_in(manifest, &LIBRARY);
    package.executable = context.captures_in(manifest, &MAIN).pop().map(|main| main.with_value(()));
    package.package_manager = Some(Fact::new(manager, manifest));
    package.build = Some(Fact::new(task("package", "build"), manifest));
    package.test = Some(Fact::new(task("test", "test"), manifest));

    let if_library = |name_part: &str, command: String| {
        package
            .libraries
            .iter()
            .find(|library| library.value.contains(name_part))
            .map(|library| library.with_value(command))
    };
    package.lint = if_library("checkstyle", task("checkstyle:check", "checkstyleMain"))
        .or(if_library("spotless", task("spotless:check", "spotlessCheck")));
    package.migrate = if_library("flyway-maven", task("flyway:migrate", ""))
        .or(if_library("flywaydb.flyway", task("", "flywayMigrate")));
    let health_path = if_library("starter-actuator", "/actuator/health".into());
    let framework_start = if_library("spring-boot-starter", task("spring-boot:run", "bootRun"))
        .or(if_library("quarkus", task("quarkus:dev", "quarkusDev")));
    package.health_path = health_path.filter(|_| !moves_health_route(context));
    package.has_development_command = framework_start.is_some();
    let main = package.executable.as_ref();
    package.start =
        framework_start.or(main.map(|main| main.with_value(task("compile exec:java", "run"))));
    package.is_slow_to_start = true;

    // A module that only provides code to other modules also depends on Spring.
    let is_spring = package.start.as_ref().is_some_and(|start| !start.value.contains("quarkus"));
    let has_application =
        context.feature_matches.iter().any(|it| it.feature == Feature::EntryPoint);
    if package.has_development_command && is_spring && !has_application {
        package.start = None;
    }
    // Unlike Gradle, Maven does not build the modules that this one needs.
    let is_module = !context.dir.as_str().is_empty()
        && context.files.find_above(&context.dir.parent(), &["pom.xml"]).is_some();
    package.doubt = (is_maven && is_module).then_some(Doubt::NeedsOtherModules);
}

/// Whether a Spring config file gives the health route another path or port.
fn moves_health_route(context: &PackageContext) -> bool {
    static SETTING: Pattern =
        Pattern::new(r"base-?[pP]ath|context-?[pP]ath|management\.server|^management:\s+server:");
    let Some(resources) = context.dir.join("src/main/resources") else { return false };
    let mut files = context.files.below(&resources);
    files.any(|file| {
        file.file_name().starts_with("application")
            && context.files.text(file).is_some_and(|text| SETTING.is_match(&text))
    })
}
