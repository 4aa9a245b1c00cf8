//! Tokens of developer tools. `rule.rs` explains the syntax of an entry.

super::rule::rules! {
    "github-token" "GitHub token" ["gh[pousr]_"]
        r"gh[pousr]_[[:alnum:]]{36,255}" if base62_crc
        finds ["t = 'ghp_<crc:30>'", "https://ghs_<crc:30>@host", "ghr_<crc:70>"]
        not ["ghp_<b62:36>", "ghp_<b62:20>", "ghp_<x:36>", "highp_<crc:30>"];
    "github-fine-grained-token" "GitHub fine-grained token" ["github_pat_"]
        r"github_pat_\w{70,255}"
        finds ["github_pat_<b62:22>_<b62:59>"] not ["github_pat_<b62:22>"];
    "gitlab-token" "GitLab token" ["glpat-", "gl[dfr]t-", "glptt-", "glcbt-", "gloas-", "glagent-", "glimt-", "glffct-", "glsoat-", "GR1348941"]
        r"(?:gl(?:pat|dt|ft|rt|ptt|cbt|oas|agent|imt|ffct|soat)-|GR1348941)[\w-]{20,300}(?:(?:\.[0-9a-z]{2})?\.[0-9a-z]{9})?" if looks_random
        finds [
            "glpat-<b62:20>", "glpat-<b62:40>.01.<hex:9>", "glptt-<hex:40>", "glcbt-64_<b62:20>",
            "gloas-<hex:64>", "glagent-<b62:50>", "glimt-<b36:25>", "glft-<b62:20>", "glffct-<b62:20>",
            "glsoat-<b62:20>", "GR1348941<b62:20>"
        ]
        not ["glpat-<x:20>", "glpat-your-personal-access-token"];
    "atlassian-token" "Atlassian API token" ["ATAT<20>"]
        r"ATAT[\w=-]{100,}" if atlassian
        finds ["ATAT<b62:170>=<atlassian:8>"] not ["ATAT<b62:180>"];
    "bitbucket-token" "Bitbucket Data Center token" ["BBDC-"]
        r"BBDC-[[:alnum:]+/]{32,}" if bitbucket
        finds ["BBDC-NDQ4NzE5<b64:36>"] not ["BBDC-zzzz<b64:40>"];
    "npm-token" "npm token" ["npm_{36}"]
        r"npm_[[:alnum:]]{36}" if base62_crc
        finds ["npm_<crc:30>"] not ["npm_config_registry_of_the_project", "npm_<b62:36>"];
    "pypi-token" "PyPI token" ["pypi-AgE"]
        r"pypi-AgE(?:IcHlwaS5vcmc|NdGVzdC5weXBpLm9yZw)[\w-]{50,}"
        finds ["pypi-AgEIcHlwaS5vcmc<b62:120>"] not ["pypi-AgEIcHlwaS5vcmc..."];
    "rubygems-key" "RubyGems key" ["rubygems_"]
        r"rubygems_[0-9a-f]{48}"
        finds ["rubygems_<hex:48>"] not ["rubygems_<hex:20>"];
    "crates-io-token" "crates.io token" ["cio{32}"]
        r"cio[[:alnum:]]{32}" if looks_random
        finds ["cio<b62:32>"] not ["cioRequestHandlerFactoryProvider123", "cio<b62:40>"];
    "nuget-key" "NuGet key" ["oy2{43}"]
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
    "buildkite-token" "Buildkite token" ["bkua_", "bka[ajr]_", "bk[cp]t_", "bkps_", "bkpat_"]
        r"bkua_[a-z0-9]{40,53}|bk(?:aa|aj|ar|ct|pt|ps|pat)_[\w-]{50,400}(?:\.[\w-]{20,}){0,2}"
        finds [
            "bkua_<hex:40>", "bkua_<b36:53>", "bkaa_<b62:75>", "bkar_<b62:73>", "bkct_<b62:73>",
            "bkps_<b62:64>", "bkpat_<b62:54>", "bkpt_<b62:199>", "bkaj_<b62:333>"
        ]
        not ["bkua_<hex:20>", "bkct_<x:73>"];
    "sonarqube-token" "SonarQube token" ["sq[upa]_"]
        r"sq[upa]_[[:alnum:]]{40}"
        finds ["squ_<hex:40>", "sqp_<hex:40>"] not ["squ_<hex:20>"];
    "postman-key" "Postman key" ["PMAK-"]
        r"PMAK-[0-9a-f]{24}-[0-9a-f]{34}"
        finds ["PMAK-<hex:24>-<hex:34>"] not ["PMAK-<hex:24>"];
    "linear-key" "Linear key" ["lin_api_"]
        r"lin_api_[[:alnum:]]{40}"
        finds ["lin_api_<b62:40>"] not ["lin_api_<x:40>"];
    "notion-token" "Notion token" ["ntn_", "secret_{43}"]
        r"ntn_[0-9]{11}[[:alnum:]]{35}|secret_[[:alnum:]]{43}" if looks_random
        finds ["ntn_<digits:11><b62:35>", "secret_<b62:43>"] not ["ntn_<letters:46>", "secret_<b62:30>"];
    "figma-token" "Figma token" ["figd_"]
        r"figd_[\w-]{38,44}" if looks_random
        finds ["figd_<b62:40>"] not ["figd_<b62:20>"];
    "airtable-token" "Airtable token" ["pat{14}.{64}"]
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
    "posthog-key" "PostHog personal key" ["phx_<41>"]
        r"phx_[\w-]{41,49}" if looks_random
        finds ["phx_<b62:43>"] not ["phc_<b62:43>", "phx_live_view_component_update_handler_callback_name"];
    "clojars-token" "Clojars token" ["CLOJARS_{60}"]
        r"CLOJARS_[[:alnum:]]{60}"
        finds ["CLOJARS_<hex:60>"] not ["CLOJARS_DEPLOY_TOKEN_NAME"];
    "cloudsmith-key" "Cloudsmith key" ["csa_{36}"]
        r"csa_[0-9a-f]{30}[[:alnum:]]{6}"
        finds ["csa_<hex:30><b62:6>"] not ["csa_<hex:48>"];
    "harness-token" "Harness token" ["[ps]at.<68>"]
        r"[ps]at\.[\w-]{22}\.[0-9a-f]{24}\.[[:alnum:]]{20,24}"
        finds ["pat.<b62:22>.<hex:24>.<b62:20>", "sat.<b62:22>.<hex:24>.<b62:20>"]
        not ["pat.<b62:22>.<hex:24>"];
    "launchdarkly-key" "LaunchDarkly key" ["api-{8}-{4}-{4}-", "sdk-{8}-{4}-{4}-"]
        r"(?:api|sdk)-[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"
        finds ["api-<hex:8>-<hex:4>-4<hex:3>-a<hex:3>-<hex:12>", "init('sdk-<hex:8>-<hex:4>-4<hex:3>-a<hex:3>-<hex:12>')"]
        not ["mob-<hex:8>-<hex:4>-4<hex:3>-a<hex:3>-<hex:12>", "shop-api-<hex:8>-<hex:4>-4<hex:3>-a<hex:3>-<hex:12>", "/jobs/api-<hex:8>-<hex:4>-4<hex:3>-a<hex:3>-<hex:12>"];
    "octopus-key" "Octopus Deploy key" ["API-{26}"]
        r"API-[A-Z0-9]{26,34}" if has_a_digit
        finds ["API-<ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789:26>"] not ["API-<X:26>", "API-DOCUMENTATIONFORDEVELOPERS"];
    "prefect-key" "Prefect key" ["pn[ub]_{36}"]
        r"pn[ub]_[[:alnum:]]{36}" if looks_random
        finds ["pnu_<b62:36>"] not ["pnu_<x:36>"];
    "sourcegraph-token" "Sourcegraph token" ["sgp_<40>"]
        r"sgp_(?:(?:[0-9a-f]{16}|local)_)?[0-9a-f]{40}"
        finds ["sgp_<hex:40>", "sgp_local_<hex:40>", "sgp_<hex:16>_<hex:40>"] not ["sgp_<hex:16>_<hex:30>"];
}
