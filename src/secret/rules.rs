//! The kinds of token that are known by their shape. Rules are data: to add one, add an entry.

pub struct Rule {
    /// Reported in findings, and so fixed once released.
    pub id: &'static str,
    pub description: &'static str,
    /// Literal text that every match holds. The pattern is compiled when one first turns up.
    pub keywords: &'static [&'static str],
    /// Over bytes. The secret is the first group, or without one the whole match.
    pub pattern: &'static str,
    /// Texts that it must find, then texts that it must not. `<b62:36>` stands for 36 random
    /// characters of that alphabet, so that no token is spelled out here.
    #[cfg(test)]
    pub examples: (&'static [&'static str], &'static [&'static str]),
}

macro_rules! rules {
    ($($id:literal, $description:literal, $keywords:expr, $pattern:expr, $yes:expr, $no:expr;)*) => {
        &[$(Rule {
            id: $id,
            description: $description,
            keywords: &$keywords,
            pattern: $pattern,
            #[cfg(test)]
            examples: (&$yes, &$no),
        }),*]
    };
}

pub const RULES: &[Rule] = rules! {
    "github-token", "GitHub token",
        ["ghp_", "gho_", "ghu_", "ghs_", "ghr_"],
        r"gh[pousr]_[0-9A-Za-z]{36,255}",
        ["t = 'ghp_<b62:36>'", "https://ghs_<b62:36>@host"],
        ["ghp_<b62:20>", "ghp_<x:36>", "highp_<b62:36>"];
    "github-fine-grained-token", "GitHub fine-grained token",
        ["github_pat_"],
        r"github_pat_[0-9A-Za-z_]{70,255}",
        ["github_pat_<b62:22>_<b62:59>"],
        ["github_pat_<b62:22>"];
    "gitlab-token", "GitLab token",
        ["glpat-", "gldt-", "glrt-", "glptt-"],
        r"gl(?:pat|dt|rt|ptt)-[\w-]{20,300}(?:(?:\.[0-9a-z]{2})?\.[0-9a-z]{9})?",
        ["glpat-<b62:20>", "glpat-<b62:40>.01.<hex:9>"],
        ["glpat-<x:20>"];
    "npm-token", "npm token",
        ["npm_"],
        r"npm_[0-9A-Za-z]{36}\b",
        ["//registry/:_authToken=npm_<b62:36>"],
        ["npm_config_registry", "npm_<b62:50>"];
    "pypi-token", "PyPI token",
        ["pypi-AgEIcHlwaS5vcmc"],
        r"pypi-AgEIcHlwaS5vcmc[\w-]{50,}",
        ["pypi-AgEIcHlwaS5vcmc<b62:120>"],
        ["pypi-AgEIcHlwaS5vcmc..."];
    "aws-access-key-id", "AWS access key id",
        ["AKIA", "ASIA", "ABIA", "ACCA"],
        r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",
        ["id: AKIA<b32:16>", "ASIA<b32:16>"],
        ["AKIA<b32:9>EXAMPLE", "AKIA<b32:20>", "ASIAPACIFIC"];
    "aws-secret-access-key", "AWS secret access key",
        ["ecret_access_key", "ECRET_ACCESS_KEY", "ecretAccessKey", "aws_secret", "AWS_SECRET"],
        r#"(?i:secret_?access_?key|aws_secret(?:_key)?)["']?[ \t]*(?:=>|:=|[=:,])[ \t]*["']?([0-9A-Za-z+/]{40})(?:[^0-9A-Za-z+/=]|$)"#,
        ["aws_secret_access_key = <b64:40>", "{\"SecretAccessKey\": \"<b64:40>\"}"],
        ["AWS_SECRET_ACCESS_KEY=", "aws_secret_access_key = <b64:30>EXAMPLEKEY"];
    "google-api-key", "Google API key",
        ["AIza"],
        r"(AIza[\w-]{35})(?:[^\w+/-]|$)",
        ["?key=AIza<b62:35>&v=3"],
        ["AIza<b62:60>"];
    "google-oauth-secret", "Google OAuth client secret",
        ["GOCSPX-"],
        r"GOCSPX-[\w-]{24,40}",
        ["GOCSPX-<b62:28>"],
        ["GOCSPX-<x:28>"];
    "azure-storage-key", "Azure storage key",
        ["AccountKey="],
        r"AccountKey=([0-9A-Za-z+/]{86}==)",
        ["AccountName=a;AccountKey=<b64:86>==;"],
        ["AccountKey={key}"];
    "digitalocean-token", "DigitalOcean token",
        ["dop_v1_", "doo_v1_", "dor_v1_"],
        r"do[por]_v1_[0-9a-f]{64}",
        ["dop_v1_<hex:64>"],
        ["dop_v1_<hex:30>"];
    "openai-key", "OpenAI key",
        ["T3BlbkFJ"],
        r"sk-[\w-]{20,90}T3BlbkFJ[\w-]{20,}",
        ["sk-proj-<b62:74>T3BlbkFJ<b62:74>", "sk-<b62:20>T3BlbkFJ<b62:20>"],
        ["T3BlbkFJ<b62:20>"];
    "anthropic-key", "Anthropic key",
        ["sk-ant-"],
        r"sk-ant-[a-z]{3,8}[0-9]{2}-[\w-]{80,}",
        ["sk-ant-api03-<b62:93>AA"],
        ["sk-ant-api03-..."];
    "hugging-face-token", "Hugging Face token",
        ["hf_"],
        r"hf_[A-Za-z]{34}\b",
        ["hf_<letters:34>"],
        ["hf_hub_download"];
    "stripe-key", "Stripe secret key",
        ["k_live_", "k_test_", "k_prod_", "whsec_"],
        r"(?:[sr]k_(?:live|test|prod)|whsec)_[0-9A-Za-z]{20,}",
        ["sk_live_<b62:24>", "rk_test_<b62:99>", "whsec_<b62:32>"],
        ["pk_live_<b62:24>", "sk_test_<x:24>", "task_test_<b62:24>"];
    "shopify-token", "Shopify token",
        ["shpat_", "shpca_", "shppa_", "shpss_"],
        r"shp(?:at|ca|pa|ss)_[0-9a-f]{32}",
        ["shpat_<hex:32>"],
        ["shpat_<x:32>"];
    "slack-token", "Slack token",
        ["xoxb-", "xoxp-"],
        r"xox[bp](?:-[0-9]{10,13}){2,3}-[0-9A-Za-z]{24,}",
        ["xoxb-<digits:12>-<digits:13>-<b62:24>"],
        ["xoxb-your-token"];
    "slack-webhook", "Slack webhook",
        ["hooks.slack.com/"],
        r"hooks\.slack\.com/(?:services|workflows|triggers)/([0-9A-Za-z/]{43,})",
        ["https://hooks.slack.com/services/T<b32:10>/B<b32:10>/<b62:24>"],
        ["https://hooks.slack.com/services/T00000000/B00000000/<x:24>"];
    "sendgrid-key", "SendGrid key",
        ["SG."],
        r"SG\.[\w-]{20,24}\.[\w-]{40,46}",
        ["SG.<b62:22>.<b62:43>"],
        ["MSG.<b62:22>.<b62:43>"];
    "age-identity", "age identity",
        ["AGE-SECRET-KEY-"],
        r"AGE-SECRET-KEY-(?:PQ-)?1[0-9A-Z]{58,}",
        ["AGE-SECRET-KEY-1<b32:58>", "AGE-SECRET-KEY-PQ-1<b32:58>"],
        ["AGE-SECRET-KEY-1..."];
    "jwt", "JSON web token",
        [".eyJ"],
        r"eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20,}",
        ["Bearer eyJ<b62:33>.eyJ<b62:60>.<b62:43>"],
        ["eyJ<b62:33>.eyJ<b62:60>."];
    // Between the markers lie base64, headers, and whatever joins lines in a string or a comment.
    "private-key", "private key",
        ["PRIVATE KEY"],
        r#"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----(?:[\s\\"'+,#*/>]|\\[nr]|[A-Z][A-Za-z-]+: [^\n\\]*)*[0-9A-Za-z+/]{40}[0-9A-Za-z+/=\s\\"',#*>]*(?:-----END [A-Z0-9 ]*-----)?"#,
        [
            "-----BEGIN RSA PRIVATE KEY-----\n<b64:64>\n<b64:20>==\n-----END RSA PRIVATE KEY-----",
            "{\"k\": \"-----BEGIN PRIVATE KEY-----\\n<b64:64>\\n-----END PRIVATE KEY-----\\n\"}",
            "-----BEGIN EC PRIVATE KEY-----\r\nProc-Type: 4,ENCRYPTED\r\n\r\n<b64:64>\r\n"
        ],
        [
            "-----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----",
            "-----BEGIN PUBLIC KEY-----\n<b64:64>\n-----END PUBLIC KEY-----"
        ];
};
