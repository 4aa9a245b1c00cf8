//! Credentials of services for content, marketing, analytics, shipping and work management.
//! `rule.rs` explains the syntax of an entry.

super::rule::rules! {
    "adafruit-key" "Adafruit IO key" ["aio_{28}"]
        r"aio_[[:alnum:]]{28}" if looks_random
        finds ["aio_<b62:28>"] not ["aio_<b62:40>", "aio_readFromTheSecondSocketAgain"];
    "adobe-client-secret" "Adobe client secret" ["p8e-"]
        r"p8e-[\w-]{32}" if looks_random
        finds ["p8e-<b62:32>"] not ["p8e-<b62:20>", "p8e-<x:32>"];
    "apify-token" "Apify token" ["apify_api_"]
        r"apify_api_[[:alnum:]]{34,38}"
        finds ["apify_api_<b62:36>"] not ["apify_api_<x:36>", "apify_api_<b62:20>"];
    "asana-token" "Asana token" ["[12]/1{15}"]
        r"[12]/[0-9]{16,20}(?:/[0-9]{16,20})?:[[:alnum:]]{32,64}"
        finds ["1/1<digits:15>:<hex:32>", "2/1<digits:15>/<digits:16>:<hex:32>"]
        not ["1/1<digits:15>:<hex:8>", "/0/1/1<digits:15>/list"];
    "clickup-token" "ClickUp token" ["pk_{7}_{32}"]
        r"pk_[0-9]{7,10}_[[:alnum:]]{32}"
        finds ["pk_<digits:8>_<b32:32>"] not ["pk_<digits:8>_<X:32>", "pk_live_<b62:32>"];
    "contentful-token" "Contentful token" ["CFPAT-"]
        r"CFPAT-[\w-]{43,64}" if looks_random
        finds ["CFPAT-<b62:43>"] not ["CFPAT-<x:43>"];
    "dropbox-token" "Dropbox token" ["sl.<130>"]
        r"sl\.(?:u\.)?[\w-]{130,}" if looks_random
        finds ["sl.<b62:140>", "sl.u.<b62:900>"] not ["sl.<b62:60>", "ssl.<b62:140>"];
    "duffel-token" "Duffel token" ["duffel_"]
        r"duffel_(?:live|test)_[\w-]{43}" if looks_random
        finds ["duffel_live_<b62:43>", "duffel_test_<b62:43>"] not ["duffel_test_<x:43>"];
    "easypost-key" "EasyPost key" ["EZ[AT]K{54}"]
        r"EZ[AT]K[[:alnum:]]{54}"
        finds ["EZAK<hex:32><b62:22>", "EZTK<b62:54>"] not ["EZAK<b62:60>"];
    "facebook-token" "Facebook access token" ["EAA{100}"]
        r"(EAA[B-Z][[:alnum:]]{100,})(?:[^\w+/=-]|$)" if not_binary_data
        finds ["EAAC<b62:180>", "?access_token=EAAM<b62:120>&"]
        not ["EAAC<b62:60>", "EAAC<b62:120>+<b62:20>", "EAAC<b62:40><A:200>"];
    "frame-io-token" "Frame.io token" ["fio-u-"]
        r"fio-u-[\w-]{64}" if looks_random
        finds ["fio-u-<b62:64>"] not ["fio-u-<b62:30>"];
    "hubspot-token" "HubSpot token" ["pat-{3}-{8}-"]
        r"pat-(?:na|eu|ap)[0-9]-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
        finds ["pat-na1-<hex:8>-<hex:4>-<hex:4>-<hex:4>-<hex:12>", "pat-eu1-<hex:8>-<hex:4>-<hex:4>-<hex:4>-<hex:12>"]
        not ["pat-na1-<0:8>-0000-0000-0000-<0:12>", "pat-na1-<1:8>-2222-3333-4444-<5:12>"];
    "intra-42-secret" "42 Intra client secret" ["s-s4t2"]
        r"s-s4t2(?:ud|af)-[0-9a-f]{64}"
        finds ["s-s4t2ud-<hex:64>", "s-s4t2af-<hex:64>"] not ["u-s4t2ud-<hex:64>"];
    "klaviyo-key" "Klaviyo private key" ["pk_{34}", "pk_{6}_{34}"]
        r"pk_(?:[[:alnum:]]{6}_)?[0-9a-f]{34}"
        finds ["pk_<hex:34>", "pk_<b62:6>_<hex:34>"] not ["pk_<hex:40>", "pk_test_<hex:34>"];
    "mailersend-token" "MailerSend token" ["mlsn."]
        r"mlsn\.[[:alnum:]]{30,100}" if looks_random
        finds ["mlsn.<hex:64>"] not ["mlsn.<x:64>"];
    "mapbox-token" "Mapbox secret token" ["sk.eyJ"]
        r"sk\.eyJ[\w-]{40,220}\.[\w-]{20,24}"
        finds ["sk.eyJ<b62:60>.<b62:22>"] not ["pk.eyJ<b62:60>.<b62:22>", "sk.eyJ<b62:60>"];
    "maxmind-key" "MaxMind license key" ["*_mmk"]
        r"[[:alnum:]]{6}_[[:alnum:]]{29}_mmk"
        finds ["<b62:6>_<b62:29>_mmk"] not ["<b62:6>_<b62:20>_mmk"];
    "onesignal-key" "OneSignal key" ["os_v2_"]
        r"os_v2_(?:app|org)_[a-z2-7]{100,110}"
        finds ["os_v2_app_<abcdefghijklmnopqrstuvwxyz234567:103>"] not ["os_v2_app_<x:103>"];
    "readme-key" "ReadMe key" ["rdme_"]
        r"rdme_[a-z0-9]{70}"
        finds ["rdme_<b36:70>"] not ["rdme_<b36:30>"];
    "salesforce-token" "Salesforce token" ["00D{12}!", "5Aep861", "5AEP861"]
        r"00D[[:alnum:]]{12,15}![\w.]{80,260}|5A(?:ep|EP)861[\w.]{78,}={0,2}" if looks_random
        finds ["00D<b62:12>!AQ<b62:40>.<b62:53>", "5Aep861<b62:30>_<b62:49>", "5AEP861<b62:80>"]
        not ["00D<b62:12>", "00D<b62:12>!<b62:20>"];
    "segment-token" "Segment token" ["sgp_{64}"]
        r"sgp_[[:alnum:]]{64}"
        finds ["sgp_<b62:64>"] not ["sgp_<x:64>"];
    "shippo-token" "Shippo token" ["shippo_"]
        r"shippo_(?:live|test)_[[:xdigit:]]{40}"
        finds ["shippo_live_<hex:40>", "shippo_test_<hex:40>"] not ["shippo_test_<hex:20>"];
    "teams-webhook" "Microsoft Teams webhook" ["/IncomingWebhook/"]
        r"/IncomingWebhook/([[:alnum:]]{32}/[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}(?:/V2[\w-]{40,50})?)"
        finds ["https://shop.webhook.office.com/webhookb2/<hex:8>@<hex:8>/IncomingWebhook/<hex:32>/<hex:8>-<hex:4>-<hex:4>-<hex:4>-<hex:12>"]
        not ["/IncomingWebhook/<x:32>/<hex:8>-<hex:4>-<hex:4>-<hex:4>-<hex:12>"];
    "typeform-token" "Typeform token" ["tfp_<44>"]
        r"tfp_[\w.=-]{56,62}" if looks_random
        finds ["tfp_<b62:44>_<b62:14>"] not ["tfp_<b62:20>"];
}
