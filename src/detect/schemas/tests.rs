//! Tests what is read from the schemas of each library.

use super::{Presence, Schema, ValueRule, javascript_schemas, pydantic_schemas, varlock};
use crate::fs::TreePath;

/// The demands of the enforced schemas: `A!` must not be empty, and `A=` must be set.
fn demands(schemas: Vec<Schema>) -> String {
    let fields = schemas.into_iter().filter(|it| it.is_enforced).flat_map(|it| it.fields);
    let demands = fields.filter_map(|field| {
        let presence = match field.presence {
            Presence::Optional => "",
            Presence::Set => "=",
            Presence::NotEmpty => "!",
        };
        let values = match field.values {
            None => String::new(),
            Some(ValueRule::Port) => "(port)".into(),
            Some(ValueRule::OneOf(choices)) => format!("({})", choices.join("|")),
            Some(ValueRule::Length { min, max }) => {
                format!("({}..{})", min.unwrap_or(0), max.unwrap_or(0))
            }
        };
        let demand = format!("{presence}{values}{}", if field.is_secret { "*" } else { "" });
        (!demand.is_empty()).then(|| field.name + &demand)
    });
    demands.collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_javascript(library: &str, code: &str, expected: &str) {
    let code = format!("import {{ x }} from '{library}'\n{code}");
    assert_eq!(demands(javascript_schemas(&TreePath::default(), &code)), expected, "{code}");
}

#[test]
fn a_zod_field_demands_no_more_than_zod_does() {
    for (field, expected) in [
        ("z.string()", "A="),
        ("z.string().min(1, 'it\\'s needed')", "A!"),
        ("z.string() /* it's */ .regex(/^[\"(]\\/#$/).min(32)", "A!(32..0)"),
        ("z.string().trim().max(3)", "A="),
        ("z.url()", "A!"),
        ("z.coerce.number()", "A="),
        ("z.coerce.number().int().min(2).max(9)", "A!"),
        ("z.coerce.boolean()", ""),
        ("z.coerce.string().min(1)", ""),
        ("z.enum(LEVELS).default('a')", "A(a|b)"),
        ("z.enum(['a', other])", ""),
        ("z.enum(['a']).catch('a')", ""),
        ("z.url().or(z.literal(''))", ""),
        ("text.optional()", ""),
        ("text", "A!"),
        ("isCloud ? z.url() : z.any()", ""),
        ("z.preprocess(fill, z.url())", ""),
    ] {
        let code = format!(
            "const LEVELS = ['a', 'b'] as const\nconst text = z.string().min(1)\n\
             export const env = z.object({{ A: {field} }}).parse(process.env)"
        );
        assert_javascript("zod", &code, expected);
    }
}

#[test]
fn a_zod_schema_counts_only_if_it_stops_the_app_for_a_bad_environment() {
    for (code, expected) in [
        ("s.parse(process.env)", "A!"),
        ("s.parse(import.meta.env)", "A!"),
        ("s.parse({ A: process.env.A })", "A!"),
        ("s.parse({ A: process.env.A ?? 'x' })", ""),
        ("s.parse({ ...defaults, ...process.env })", ""),
        ("s.parse(body); use(process.env.B)", ""),
        ("s.partial().parse(process.env)", ""),
        ("s.extend({ A: z.any(), B: z.url() }).parse(process.env)", "B!"),
        ("z.object({ A: z.url(), ...other, B: z.url() }).parse(process.env)", "B!"),
        ("const r = s.safeParse(process.env)\nif (!r.success) throw r.error", "A!"),
        ("const r = s.safeParse(process.env)\nif (!r.success) warn(r)", ""),
        ("try { s.parse(process.env) } catch { process.exit(1) }", "A!"),
        ("try { s.parse(process.env) } catch {}", ""),
        ("try { s.parse(process.env) } catch (e) { if (strict) throw e }", ""),
        ("try { s.parse(process.env) } catch {}\nif (other) throw other", ""),
        ("const { error } = s.safeParse(process.env); if (error) { log(); process.exit(1) }", "A!"),
        (
            "const r = s.safeParse(process.env); if (!r.success) warn(); on(() => process.exit())",
            "",
        ),
        ("const r = s.safeParse(process.env); if (!r.success && strict) throw r.error", ""),
        ("async function mail() { s.parse(process.env) }\nmail().catch(warn)", ""),
        ("if (isCloud) s.parse(process.env)", ""),
        ("export const mail = () => s.parse(process.env)", ""),
        ("function load() { return s.parse(process.env) }\nexport default load()", "A!"),
        ("const a = { ...a, ...a, ...a, ...a }; z.object(a).parse(process.env)", ""),
    ] {
        let code = format!("const s = z.object({{ A: z.url() }})\n{code}");
        assert_javascript("zod", &code, expected);
    }
}

#[test]
fn t3_env_is_read_with_its_options() {
    for (options, expected) in [
        ("runtimeEnv: process.env", "A= B! C!"),
        ("emptyStringAsUndefined: true", "A! B! C!"),
        ("runtimeEnv: { A: process.env.A, B: process.env.OTHER, C: process.env.C || 'c' }", "A="),
        ("experimental__runtimeEnv: { C: origin() }", "A= B!"),
        ("skipValidation: !!process.env.CI || process.env.NODE_ENV === 'test'", "A= B! C!"),
        ("skipValidation: true", ""),
        ("skipValidation: !process.env.CI", ""),
        ("skipValidation: process.env.NODE_ENV !== 'production'", ""),
        ("skipValidation: process.env.NODE_ENV === 'development'", ""),
        ("...shared", ""),
        ("onValidationError: warn", ""),
    ] {
        let code = format!(
            "const base = {{ A: z.string() }};\nexport const env = createEnv({{\n\
             server: {{ ...base, B: z.url(), ...(cloud ? {{ D: z.url() }} : {{}}) }},\n\
             client: {{ C: z.url() }}, {options} }})"
        );
        assert_javascript("@t3-oss/env-core", &code, expected);
    }
    let uncalled = "export const mail = () => createEnv({ server: { A: z.url() } })";
    assert_javascript("@t3-oss/env-core", uncalled, "");
}

#[test]
fn envalid_is_read_with_its_defaults_and_choices() {
    let validators = "{ A: str(), B: port({ devDefault: 80 }), C: str({ choices: ['x', 'y'] }), \
                      D: num({ default: undefined }), E: bool(), F: custom(), G: url(options) }";
    let call = |options| format!("module.exports = cleanEnv(process.env, {validators}{options})");
    assert_javascript("envalid", &call(""), "A= B(port) C!(x|y) E!");
    assert_javascript("envalid", &call(", { reporter: ({ errors }) => log(errors) }"), "");
}

#[test]
fn pydantic_settings_are_read() {
    for (body, expected) in [
        (
            "\"\"\"It's\n    b: int\n    \"\"\"\n    a: str  # = 1\n    _p: int\n    n: ClassVar[int]",
            "A=",
        ),
        ("a: int\n    b: bool = True\n    c: Optional[str]\n    d: str | None = None", "A! C="),
        ("a: str = Field(\n        ..., min_length=8)\n    b: int = Field(5)", "A!(8..0)"),
        ("a: SecretStr = Field(default_factory=f)\n    b: Literal['x', 'y'] = 'x'", "A* B(x|y)"),
        (
            "model_config = SettingsConfigDict(env_prefix='app_', env_ignore_empty=True)\n    a: str\n    b: int = Field(alias='c')",
            "APP_A! C!",
        ),
        ("a: int\n    class Config:\n        case_sensitive = True", "a!"),
        ("a: int = Field(validation_alias=AliasChoices('b', 'c'))\n    db: Database", ""),
        ("a: int\n    model_config = SettingsConfigDict(secrets_dir='/run')", ""),
        ("a: int\n    @model_validator(mode='before')\n    def f(cls, v): pass", ""),
        (
            "a: Literal['x']\n    @field_validator('a', mode='before')\n    def f(cls, v):\n        b: int",
            "A=",
        ),
        ("a: int\nclass Dev(Settings):\n    a: int = 1\n    b: int\ns = Dev()", "B!"),
        ("a: int\ns = Settings(_env_file=path)", ""),
    ] {
        let creation = if body.contains("\ns = ") { "" } else { "s = Settings()" };
        let code = format!(
            "import pydantic_settings\nclass Settings(BaseSettings):\n    {body}\n{creation}"
        );
        assert_eq!(demands(pydantic_schemas(&TreePath::default(), &code)), expected, "{body}");
    }
    for creation in ["", "try:\n  s = Settings()", "def get(): return Settings()"] {
        let code = format!("class Settings(BaseSettings):\n  a: int\n{creation}");
        assert_eq!(demands(pydantic_schemas(&TreePath::default(), &code)), "", "{creation}");
    }
    let version_1 =
        "class S(BaseSettings):\n  a: Optional[str]\n  b: int = Field(env='C')\ns = S()";
    assert_eq!(demands(pydantic_schemas(&TreePath::default(), version_1)), "C!");
}

#[test]
fn varlock_decorators_are_read() {
    for (text, expected) in [
        ("A=\n# @required\nB=\n# @required\nC=1\nD= # @required @sensitive", "B! D!*"),
        ("# @defaultRequired=true\n# ---\nA=\n# @optional\nB=\nC=op(op://a/b/c)", "A!"),
        ("# @required=forEnv(prod)\nA=\n# @required\n\nB=\n# not @required\nC=", ""),
        ("# @type=enum(a, \"b\") # @required\nA=\n# @type=enum(a)\nB=if($X, a)", "A(a|b)"),
        ("# @type=string(minLength=8)\nA=\n# @type=boolean\nB=", "A(8..0)"),
        ("# @defaultRequired=true\n\nA=\"one\nB=\ntwo\"\nC=", "C!"),
        ("# @import(../.env.shared)\n# ---\n# @required\nA=", ""),
    ] {
        assert_eq!(demands(vec![varlock::read(&TreePath::default(), text)]), expected, "{text}");
    }
}
