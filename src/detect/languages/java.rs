//! Java, with Maven or Gradle.

use crate::detect::package::Site;
use crate::detect::pattern::Pattern;
use crate::detect::{Fact, Package};
use crate::fs::TreePath;

static NAME: Pattern = Pattern::new(r"(?s)\A(?:.*?</parent>)?.*?<artifactId>([\w.-]+)<");
static VERSION: Pattern = Pattern::new(
    r#"<(?:java\.version|maven\.compiler\.(?:release|source))>([\d.]+)|JavaLanguageVersion\.of\((\d+)|sourceCompatibility\s*=\s*\D*([\d.]+)"#,
);
static LIBRARY: Pattern =
    Pattern::new(r#"<artifactId>\s*([\w.-]+)|["'][\w.-]+:([\w.-]+)|\bid[ (]["']([\w.-]+)"#);
static MAIN: Pattern = Pattern::new(r"(mainClass)\b");

pub fn describe(site: &Site, manifest: &TreePath, package: &mut Package) {
    let is_maven = manifest.name() == "pom.xml";
    let (manager, wrapper, plain) =
        if is_maven { ("maven", "mvnw", "mvn") } else { ("gradle", "gradlew", "gradle") };
    let tool = site
        .tree
        .find_above(&site.dir, &[wrapper])
        .map_or(plain.into(), |file| format!("./{}", site.way_to(&file)));
    let task =
        |maven: &str, gradle: &str| format!("{tool} {}", if is_maven { maven } else { gradle });
    package.name = site.listed(manifest, &NAME).pop().map(|name| name.value);
    package.version = site.listed(manifest, &VERSION).pop();
    package.libraries = site.listed(manifest, &LIBRARY);
    package.program = site.listed(manifest, &MAIN).pop().map(|main| main.with(()));
    package.manager = Some(Fact::new(manager, manifest));
    package.build = Some(Fact::new(task("package", "build"), manifest));
    package.test = Some(Fact::new(task("test", "test"), manifest));

    let with = |start: &str, command: String| {
        package
            .libraries
            .iter()
            .find(|library| library.value.contains(start))
            .map(|library| library.with(command))
    };
    package.lint = with("checkstyle", task("checkstyle:check", "checkstyleMain"))
        .or(with("spotless", task("spotless:check", "spotlessCheck")));
    package.migrate = with("flyway-maven", task("flyway:migrate", ""))
        .or(with("flywaydb.flyway", task("", "flywayMigrate")));
    package.health = with("starter-actuator", "/actuator/health".into());
    package.start = with("spring-boot-starter", task("spring-boot:run", "bootRun"))
        .or(with("quarkus", task("quarkus:dev", "quarkusDev")))
        .or(package.program.as_ref().map(|main| main.with(task("compile exec:java", "run"))));
    package.is_slow = true;
}
