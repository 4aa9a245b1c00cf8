//! Credentials of AI providers, and of payment, shop, chat and mail services.
//! `rule.rs` explains the syntax of an entry.

super::rule::rules! {
    "openai-key" "OpenAI key" ["sk-"]
        r"sk-[\w-]{20,90}T3BlbkFJ[\w-]{20,}|sk-(?:proj|svcacct|admin)-[\w-]{100,}"
        finds ["sk-proj-<b62:74>T3BlbkFJ<b62:74>", "sk-<b62:20>T3BlbkFJ<b62:20>"] not ["sk-<b62:30>"];
    "anthropic-key" "Anthropic key" ["sk-ant-"]
        r"sk-ant-[a-z]{3,8}[0-9]{2}-[\w-]{80,}"
        finds ["sk-ant-api03-<b62:93>AA", "sk-ant-admin01-<b62:93>AA"] not ["sk-ant-api03-..."];
    "hugging-face-token" "Hugging Face token" ["hf_", "api_org_"]
        r"(?:hf|api_org)_[[:alnum:]]{34}" if looks_random
        finds ["hf_<letters:34>", "api_org_<letters:34>"] not ["hf_downloadModelFromRepositoryByTheName"];
    "groq-key" "Groq key" ["gsk_"]
        r"gsk_[[:alnum:]]{48,56}"
        finds ["gsk_<b62:52>"] not ["gsk_<x:52>"];
    "xai-key" "xAI key" ["xai-"]
        r"xai-[\w-]{70,120}" if looks_random
        finds ["xai-<b62:80>"] not ["xai-<b62:30>"];
    "openrouter-key" "OpenRouter key" ["sk-or-v1-"]
        r"sk-or-v1-[0-9a-f]{64}"
        finds ["sk-or-v1-<hex:64>"] not ["sk-or-v1-<hex:20>"];
    "perplexity-key" "Perplexity key" ["pplx-"]
        r"pplx-[[:alnum:]]{48}"
        finds ["pplx-<b62:48>"] not ["pplx-70b-online-model-name"];
    "replicate-token" "Replicate token" ["r8_"]
        r"r8_[[:alnum:]]{37}" if looks_random
        finds ["r8_<b62:37>"] not ["r8_<b62:20>"];
    "nvidia-key" "NVIDIA key" ["nvapi-"]
        r"nvapi-[\w-]{60,70}" if looks_random
        finds ["nvapi-<b62:64>"] not ["nvapi-<b62:20>"];
    "langsmith-key" "LangSmith key" ["lsv2_"]
        r"lsv2_(?:pt|sk)_[0-9a-f]{32}_[0-9a-f]{10}"
        finds ["lsv2_pt_<hex:32>_<hex:10>"] not ["lsv2_pt_<hex:32>"];
    "pinecone-key" "Pinecone key" ["pcsk_"]
        r"pcsk_[[:alnum:]]{5,7}_[[:alnum:]]{60,66}"
        finds ["pcsk_<b62:6>_<b62:63>"] not ["pcsk_<b62:6>_<b62:20>"];
    "stripe-key" "Stripe secret key" ["[sr]k_live_", "[sr]k_test_", "[sr]k_prod_", "whsec_"]
        r"[sr]k_(?:live|test|prod)_([[:alnum:]]{10,})|whsec_([[:alnum:]+/]{32,})" if looks_random
        finds ["sk_live_<b62:24>", "rk_test_<b62:99>", "whsec_<b62:32>"]
        not ["pk_live_<b62:24>", "sk_test_<x:24>", "task_test_<b62:24>", "sk_test_yourSecretValue"];
    "square-token" "Square token" ["sq0atp-", "sq0csp-"]
        r"sq0(?:atp|csp)-[\w-]{22,60}" if looks_random
        finds ["sq0atp-<b62:22>"] not ["sq0idp-<b62:22>"];
    "square-access-token" "Square access token" ["EAAA"]
        r"(EAAA[\w-]{22,60})(?:[^\w+/=-]|$)" if needs_secret_name
        finds ["SQUARE_TOKEN=EAAA<b62:60>"] not ["EAAA<b62:60>"];
    "shopify-token" "Shopify token" ["shp[acps][tas]_"]
        r"shp(?:at|ca|pa|ss)_[[:xdigit:]]{32}"
        finds ["shpat_<hex:32>", "shpss_<hex:32>"] not ["shpat_<x:32>"];
    "slack-token" "Slack token" ["xox[bpce]-", "xoxd-", "xapp-"]
        r"xox[bpc](?:-[0-9]{9,14}){2,3}-[[:alnum:]]{24,}|xapp-[0-9]-[A-Z0-9]{9,}-[0-9]{9,}-[[:alnum:]]{24,}|xoxe-[0-9]-[[:alnum:]]{100,}|xoxd-[[:alnum:]+/%=]{100,}"
        finds [
            "xoxb-<digits:12>-<digits:13>-<b62:24>",
            "xoxp-<digits:11>-<digits:12>-<digits:13>-<hex:32>",
            "xapp-1-A<b32:10>-<digits:13>-<hex:64>",
            "xoxe-1-<b62:146>",
            "xoxc-<digits:11>-<digits:12>-<digits:13>-<hex:64>",
            "xoxd-<b64:120>"
        ]
        not ["xoxb-your-token-goes-here"];
    "slack-webhook" "Slack webhook" ["hooks.slack.com/"]
        r"hooks\.slack\.com/(?:services|workflows|triggers)/([[:alnum:]/]{43,})"
        finds ["https://hooks.slack.com/services/T<b32:10>/B<b32:10>/<b62:24>"]
        not ["https://hooks.slack.com/services/T00000000/B00000000/<X:24>"];
    "discord-bot-token" "Discord bot token" ["M[Tjz][AEIMQUYcgk]", "N[DTjz][AEIMQUYcgk]", "O[DT][AEIMQUYcgk]"]
        r"[[:alnum:]]{24,28}\.[\w-]{6}\.[\w-]{27,38}" if discord
        finds ["MTA5ODc2<b62:18>.<b62:6>.<b62:38>"] not ["MTAxzzzz<b62:18>.<b62:6>.<b62:38>"];
    "discord-webhook" "Discord webhook" ["/api/webhooks/"]
        r"/api/webhooks/[0-9]{17,20}/([\w-]{60,80})" if looks_random
        finds ["https://discord.com/api/webhooks/<digits:18>/<b62:68>"] not ["/api/webhooks/<digits:18>/token"];
    "telegram-bot-token" "Telegram bot token" ["*[0123456789]:A"]
        r"(?:bot)?([0-9]{5,16}:A[\w-]{34})(?:[^\w-]|$)" if looks_random
        finds ["<digits:10>:AA<b62:33>", "https://api.telegram.org/bot<digits:10>:AA<b62:33>/getMe"]
        not ["<digits:10>:A<b62:40>"];
    "twilio-key" "Twilio API key id" ["SK[0123456789abcdef]"]
        r"SK[0-9a-f]{32}"
        finds ["SK<hex:32>"] not ["SK<hex:40>", "TASK<hex:32>"];
    "sendgrid-key" "SendGrid key" ["SG."]
        r"SG\.[\w-]{20,24}\.[\w-]{40,46}"
        finds ["SG.<b62:22>.<b62:43>"] not ["MSG.<b62:22>.<b62:43>"];
    "mailgun-key" "Mailgun key" ["key-"]
        r"key-[0-9a-f]{32}"
        finds ["key-<hex:32>"] not ["key-<hex:40>", "cache-key-<hex:32>"];
    "mailchimp-key" "Mailchimp key" ["*-us[0123456789]"]
        r"[0-9a-f]{32}-us[0-9]{1,2}"
        finds ["<hex:32>-us14"] not ["<hex:20>-us14"];
    "brevo-key" "Brevo key" ["xkeysib-"]
        r"xkeysib-[0-9a-f]{64}-[[:alnum:]]{16}"
        finds ["xkeysib-<hex:64>-<b62:16>"] not ["xkeysib-<hex:64>"];
    "resend-key" "Resend key" ["re_"]
        r"re_[[:alnum:]]{8}_[[:alnum:]]{24}" if looks_random
        finds ["re_<b62:8>_<b62:24>"] not ["re_validate_everyRegisteredCallbacks"];
}
