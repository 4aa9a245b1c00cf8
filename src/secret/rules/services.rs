//! Credentials of payment, shop, chat and mail services.
//! `rule.rs` explains the syntax of an entry.

super::rule::rules! {
    "stripe-key" "Stripe secret key" ["[sr]k_live_", "[sr]k_test_", "[sr]k_prod_", "whsec_"]
        r"[sr]k_(?:live|test|prod)_([[:alnum:]]{10,})|whsec_([[:alnum:]+/]{32,})" if looks_random
        finds ["sk_live_<b62:24>", "rk_test_<b62:99>", "whsec_<b62:32>"]
        not ["pk_live_<b62:24>", "sk_test_<x:24>", "task_test_<b62:24>", "sk_test_yourSecretValue"];
    "square-token" "Square token" ["sq0atp-", "sq0csp-"]
        r"sq0(?:atp|csp)-[\w-]{22,60}" if looks_random
        finds ["sq0atp-<b62:22>"] not ["sq0idp-<b62:22>"];
    "square-access-token" "Square access token" ["EAAA<22>"]
        r"(EAAA[\w-]{22,60})(?:[^\w+/=-]|$)" if needs_secret_name
        finds ["SQUARE_TOKEN=EAAA<b62:60>"] not ["EAAA<b62:60>"];
    "flutterwave-key" "Flutterwave secret key" ["FLWSECK"]
        r"FLWSECK(?:_TEST)?-[a-z0-9]{32}(?:-[a-z0-9]{10,16})?-X"
        finds ["FLWSECK-<hex:32>-X", "FLWSECK_TEST-<hex:32>-X"] not ["FLWPUBK-<hex:32>-X", "FLWSECK-<x:32>-X"];
    "paddle-key" "Paddle key" ["pdl_live_", "pdl_sdbx_"]
        r"pdl_(?:live|sdbx)_apikey_[a-z0-9]{26}_[[:alnum:]]{22}_[[:alnum:]]{3}"
        finds ["pdl_live_apikey_<b36:26>_<b62:22>_<b62:3>"] not ["pdl_live_apikey_<b36:26>"];
    "plaid-token" "Plaid access token" ["access-{7}-{8}-{4}-"]
        r"access-(?:sandbox|development|production)-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
        finds ["access-production-<hex:8>-<hex:4>-<hex:4>-<hex:4>-<hex:12>", "access-sandbox-<hex:8>-<hex:4>-<hex:4>-<hex:4>-<hex:12>"]
        not ["access-request-<hex:8>-<hex:4>-<hex:4>-<hex:4>-<hex:12>"];
    "polar-token" "Polar token" ["polar_[po]at_", "polar_at_"]
        r"polar_[po]?at_[\w-]{20,100}" if looks_random
        finds ["polar_oat_<b62:43>", "polar_pat_<b62:43>", "polar_at_u_<b62:43>"]
        not ["polar_at_the_given_angle_in_degrees_360"];
    "shopify-token" "Shopify token" ["shp[acps][tas]_"]
        r"shp(?:at|ca|pa|ss)_[[:xdigit:]]{32}"
        finds ["shpat_<hex:32>", "shpss_<hex:32>"] not ["shpat_<x:32>"];
    "slack-token" "Slack token" ["xox[abcdeoprs]-", "xoxe.xox", "xapp-"]
        r"xox[ar](?:-[0-9]{1,14}){0,4}-[[:alnum:]]{24,}|xoxe\.xox[bp]-[0-9]-[[:alnum:]]{140,}|xox[os](?:-[0-9]{1,14}){3}-[[:xdigit:]]{10,}|xox[bpc](?:-[0-9]{9,14}){2,3}-[[:alnum:]]{24,}|xapp-[0-9]-[A-Z0-9]{9,}-[0-9]{9,}-[[:alnum:]]{24,}|xoxe-[0-9]-[[:alnum:]]{100,}|xoxd-[[:alnum:]+/%=]{100,}"
        finds [
            "xoxb-<digits:12>-<digits:13>-<b62:24>",
            "xoxp-<digits:11>-<digits:12>-<digits:13>-<hex:32>",
            "xapp-1-A<b32:10>-<digits:13>-<hex:64>",
            "xoxe-1-<b62:146>",
            "xoxc-<digits:11>-<digits:12>-<digits:13>-<hex:64>",
            "xoxd-<b64:120>",
            "xoxe.xoxp-1-<b62:164>",
            "xoxa-2-<digits:12>-<digits:12>-<digits:12>-<hex:32>",
            "xoxr-<b62:40>",
            "xoxs-<digits:10>-<digits:10>-<digits:11>-<hex:10>"
        ]
        not ["xoxb-your-token-goes-here", "xoxo-hugs-and-kisses-2024", "xoxe.xoxp-1-<x:164>"];
    "slack-webhook" "Slack webhook" ["hooks.slack.com/"]
        r"hooks\.slack\.com/(?:services|workflows|triggers)/([[:alnum:]/]{43,})"
        finds ["https://hooks.slack.com/services/T<b32:10>/B<b32:10>/<b62:24>"]
        not ["https://hooks.slack.com/services/T00000000/B00000000/<X:24>"];
    "discord-bot-token" "Discord bot token" ["M[Tjz][AEIMQUYcgk]{21}.", "N[DTjz][AEIMQUYcgk]{21}.", "O[DT][AEIMQUYcgk]{21}."]
        r"[[:alnum:]]{24,28}\.[\w-]{6}\.[\w-]{27,38}" if discord
        finds ["MTA5ODc2<b62:18>.<b62:6>.<b62:38>"] not ["MTAxzzzz<b62:18>.<b62:6>.<b62:38>"];
    "discord-webhook" "Discord webhook" ["/api/webhooks/{17}/"]
        r"/api/webhooks/[0-9]{17,20}/([\w-]{60,80})" if looks_random
        finds ["https://discord.com/api/webhooks/<digits:18>/<b62:68>"] not ["/api/webhooks/<digits:18>/token"];
    "telegram-bot-token" "Telegram bot token" ["*[0123456789]:A<34>"]
        r"(?:bot)?([0-9]{5,16}:A[\w-]{34})(?:[^\w-]|$)" if looks_random
        finds ["<digits:10>:AA<b62:33>", "https://api.telegram.org/bot<digits:10>:AA<b62:33>/getMe"]
        not ["<digits:10>:A<b62:40>"];
    "twilio-key" "Twilio API key id" ["SK[0123456789abcdef]{31}"]
        r"SK[0-9a-f]{32}"
        finds ["SK<hex:32>"] not ["SK<hex:40>", "TASK<hex:32>"];
    "sendgrid-key" "SendGrid key" ["SG.<61>"]
        r"SG\.[\w-]{20,24}\.[\w-]{40,46}"
        finds ["SG.<b62:22>.<b62:43>"] not ["MSG.<b62:22>.<b62:43>"];
    "mailgun-key" "Mailgun key" ["key-{32}"]
        r"key-[0-9a-f]{32}"
        finds ["key-<hex:32>"] not ["key-<hex:40>", "cache-key-<hex:32>"];
    "mailchimp-key" "Mailchimp key" ["*-us[0123456789]"]
        r"[0-9a-f]{32}-us[0-9]{1,2}"
        finds ["<hex:32>-us14"] not ["<hex:20>-us14"];
    "brevo-key" "Brevo key" ["xkeysib-"]
        r"xkeysib-[0-9a-f]{64}-[[:alnum:]]{16}"
        finds ["xkeysib-<hex:64>-<b62:16>"] not ["xkeysib-<hex:64>"];
    "resend-key" "Resend key" ["re_{8}_{24}"]
        r"re_[[:alnum:]]{8}_[[:alnum:]]{24}" if looks_random
        finds ["re_<b62:8>_<b62:24>"] not ["re_validate_everyRegisteredCallbacks"];
}
