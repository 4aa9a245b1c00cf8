//! Tokens of developer tools. `rule.rs` explains the syntax of an entry.

super::rule::rules! {
    "github-token" "GitHub token" ["gh[pousr]_"]
        r"gh[pousr]_[[:alnum:]]{36,255}" if base62_crc
        finds ["t = 'ghp_<crc:30>'", "https://ghs_<crc:30>@host", "ghr_<crc:70>"]
        not ["ghp_<b62:36>", "ghp_<b62:20>", "ghp_<x:36>", "highp_<crc:30>"];
    "github-fine-grained-token" "GitHub fine-grained token" ["github_pat_"]
        r"github_pat_\w{70,255}"
        finds ["github_pat_<b62:22>_<b62:59>"] not ["github_pat_<b62:22>"];
    "gitlab-token" "GitLab token" ["glpat-", "gldt-", "glrt-", "glptt-", "glcbt-"]
        r"gl(?:pat|dt|rt|ptt|cbt)-[\w-]{20,300}(?:(?:\.[0-9a-z]{2})?\.[0-9a-z]{9})?" if looks_random
        finds ["glpat-<b62:20>", "glpat-<b62:40>.01.<hex:9>", "glptt-<hex:40>", "glcbt-64_<b62:20>"]
        not ["glpat-<x:20>", "glpat-your-personal-access-token"];
    "atlassian-token" "Atlassian API token" ["ATAT"]
        r"ATAT[\w=-]{100,}" if atlassian
        finds ["ATAT<b62:170>=<atlassian:8>"] not ["ATAT<b62:180>"];
    "bitbucket-token" "Bitbucket Data Center token" ["BBDC-"]
        r"BBDC-[[:alnum:]+/]{32,}" if bitbucket
        finds ["BBDC-NDQ4NzE5<b64:36>"] not ["BBDC-zzzz<b64:40>"];
    "npm-token" "npm token" ["npm_"]
        r"npm_[[:alnum:]]{36}" if base62_crc
        finds ["npm_<crc:30>"] not ["npm_config_registry_of_the_project", "npm_<b62:36>"];
    "pypi-token" "PyPI token" ["pypi-AgE"]
        r"pypi-AgE(?:IcHlwaS5vcmc|NdGVzdC5weXBpLm9yZw)[\w-]{50,}"
        finds ["pypi-AgEIcHlwaS5vcmc<b62:120>"] not ["pypi-AgEIcHlwaS5vcmc..."];
    "rubygems-key" "RubyGems key" ["rubygems_"]
        r"rubygems_[0-9a-f]{48}"
        finds ["rubygems_<hex:48>"] not ["rubygems_<hex:20>"];
    "crates-io-token" "crates.io token" ["cio"]
        r"cio[[:alnum:]]{32}" if looks_random
        finds ["cio<b62:32>"] not ["cioRequestHandlerFactoryProvider123", "cio<b62:40>"];
    "nuget-key" "NuGet key" ["oy2"]
        r"oy2[a-z0-9]{43}"
        finds ["oy2<b36:43>"] not ["oy2<b36:50>"];
    "docker-token" "Docker Hub token" ["dckr_"]
        r"dckr_[po]at_[\w-]{27,40}" if looks_random
        finds ["dckr_pat_<b62:27>", "dckr_oat_<b62:32>"] not ["dckr_pat_<x:27>"];
    "jfrog-token" "JFrog key or token" ["AKCp", "cmVmd"]
        r"AKCp[[:alnum:]]{68,70}|cmVmdGtu[[:alnum:]]{56}"
        finds ["AKCp<b62:69>", "cmVmdGtu<b62:56>"] not ["AKCp<b62:30>", "cmVmdW5k<b62:56>"];
    "circleci-token" "CircleCI token" ["CCIPAT_"]
        r"CCIPAT_[[:alnum:]]{20,24}_[a-z0-9]{40}"
        finds ["CCIPAT_<b62:22>_<hex:40>"] not ["CCIPAT_<b62:22>"];
    "buildkite-token" "Buildkite token" ["bkua_"]
        r"bkua_[a-z0-9]{40,53}"
        finds ["bkua_<hex:40>", "bkua_<b36:53>"] not ["bkua_<hex:20>"];
    "sonarqube-token" "SonarQube token" ["sq[upa]_"]
        r"sq[upa]_[[:alnum:]]{40}"
        finds ["squ_<hex:40>", "sqp_<hex:40>"] not ["squ_<hex:20>"];
    "postman-key" "Postman key" ["PMAK-"]
        r"PMAK-[0-9a-f]{24}-[0-9a-f]{34}"
        finds ["PMAK-<hex:24>-<hex:34>"] not ["PMAK-<hex:24>"];
    "linear-key" "Linear key" ["lin_api_"]
        r"lin_api_[[:alnum:]]{40}"
        finds ["lin_api_<b62:40>"] not ["lin_api_<x:40>"];
    "notion-token" "Notion token" ["ntn_", "secret_"]
        r"ntn_[0-9]{11}[[:alnum:]]{35}|secret_[[:alnum:]]{43}" if looks_random
        finds ["ntn_<digits:11><b62:35>", "secret_<b62:43>"] not ["ntn_<letters:46>", "secret_<b62:30>"];
    "figma-token" "Figma token" ["figd_"]
        r"figd_[\w-]{38,44}" if looks_random
        finds ["figd_<b62:40>"] not ["figd_<b62:20>"];
    "airtable-token" "Airtable token" ["pat"]
        r"pat[[:alnum:]]{14}\.[0-9a-f]{64}"
        finds ["pat<b62:14>.<hex:64>"] not ["pat<b62:14>.<hex:40>"];
    "sentry-token" "Sentry token" ["sntry[us]_"]
        r"sntryu_[0-9a-f]{64}|sntrys_eyJ[[:alnum:]+/=]{20,}_[[:alnum:]+/]{43}"
        finds ["sntryu_<hex:64>", "sntrys_eyJ<b62:120>=_<b64:43>"] not ["sntryu_<hex:32>"];
    "grafana-service-account" "Grafana service account token" ["glsa_"]
        r"glsa_[[:alnum:]]{32}_[[:xdigit:]]{8}" if grafana
        finds ["glsa_<b62:32>_<grafana:8>"] not ["glsa_<b62:32>_<hex:8>"];
    "grafana-key" "Grafana Cloud token or key" ["glc_", "eyJrIjoi"]
        r"(?:glc_|eyJrIjoi)[[:alnum:]+/]{40,400}={0,2}" if looks_random
        finds ["glc_eyJ<b62:90>==", "eyJrIjoi<b62:70>"] not ["glc_<b62:20>"];
    "new-relic-key" "New Relic key" ["NRAK-", "NRII-"]
        r"NRAK-[[:alnum:]]{27}|NRII-[\w-]{32}"
        finds ["NRAK-<b32:27>", "NRII-<b62:32>"] not ["NRAK-<X:27>"];
    "dynatrace-token" "Dynatrace token" ["dt0c01."]
        r"dt0c01\.[[:alnum:]]{24}\.[[:alnum:]]{64}"
        finds ["dt0c01.<b32:24>.<b32:64>"] not ["dt0c01.<b32:24>"];
    "posthog-key" "PostHog personal key" ["phx_"]
        r"phx_[\w-]{41,49}" if looks_random
        finds ["phx_<b62:43>"] not ["phc_<b62:43>", "phx_live_view_component_update_handler_callback_name"];
}
