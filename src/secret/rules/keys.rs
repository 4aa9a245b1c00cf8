//! Private keys and signed tokens that are not specific to a provider.
//! `rule.rs` explains the syntax of an entry.

super::rule::rules! {
    // The pattern masks anything that looks like a key: base64, headers, and the punctuation that
    // joins lines in a string or a comment. The reader follows other layouts, and decides whether
    // the key is real.
    "private-key" "private key" ["-----BEGIN ", "---- BEGIN "]
        r#"----[- ]BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?[- ]----(?:[\s\\"'+,#*/>!]|\\[nr]|[A-Z][A-Za-z-]+: [^\n\\]*)*[[:alnum:]+/]{40}[[:alnum:]+/=\s\\"',#*>!]*(?:-----END [A-Z0-9 ]*-----)?"# with pem_key
        finds [
            "-----BEGIN RSA PRIVATE KEY-----\nMIIEowIBAAKCAQEA<b64:48>\n<b64:64>\n<b64:20>==\n-----END RSA PRIVATE KEY-----",
            "{\"private_key\": \"-----BEGIN PRIVATE KEY-----\\nMC4CAQAwBQYDK2VwBCIEI<b64:43>\\n-----END PRIVATE KEY-----\\n\"}",
            "-----BEGIN EC PRIVATE KEY-----\r\nProc-Type: 4,ENCRYPTED\r\n\r\n<b64:64>\r\n",
            "-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXktdjEAAAAA<b64:46>\n<b64:30>AAAAAAAAAAAA<b64:28>\n",
            "-----BEGIN PGP PRIVATE KEY BLOCK-----\nVersion: 2\n\nlQOYB<b64:59>\n",
            "-----BEGIN ENCRYPTED SIGSTORE PRIVATE KEY-----\neyJ<b64:61>\n"
        ]
        not [
            "-----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----",
            "-----BEGIN PRIVATE KEY-----\nQUJD<b64:60>\n<hex:64>\n-----END PRIVATE KEY-----",
            "-----BEGIN PUBLIC KEY-----\n<b64:64>\n-----END PUBLIC KEY-----"
        ];
    // The whole PEM file in base64, as kubeconfig and Kubernetes secrets have it. These are the
    // encodings of the RSA, EC, OpenSSH and PKCS #8 headers.
    "encoded-private-key" "private key in base64" ["LS0tLS1CRUdJTiB"]
        r"LS0tLS1CRUdJTiB(?:SU0EgUFJJVkFU|FQyBQUklWQVRF|PUEVOU1NIIFBSSVZB|QUklWQVRF)[[:alnum:]+/]{100,}={0,2}" if encoded_pem_key
        finds ["base64:-----BEGIN EC PRIVATE KEY-----\nMHcCAQEEI<b64:55>\n<b64:64>\n"]
        not ["base64:-----BEGIN CERTIFICATE-----\n<b64:200>", "base64:-----BEGIN PRIVATE KEY-----\n<x:200>"];
    "json-web-key" "private JSON web key" ["kty"]
        "" with json_web_key
        finds ["{kty: 'OKP', x: '<b62:43>', d: '<b62:43>'}", "k: <b62:43>\nkty: oct\n"]
        not ["{kty: 'OKP', x: '<b62:43>'}", "{kty: 'OKP', d: '<x:43>'}"];
    "putty-key" "PuTTY private key" ["Private-Lines: "]
        r"Private-Lines: [0-9]+\s+([[:alnum:]+/]{40}[[:alnum:]+/=\s]*)"
        finds ["Private-Lines: 1\r\n<b64:48>\r\n"] not ["Private-Lines: 14\n..."];
    "age-identity" "age identity" ["AGE-SECRET-KEY-"]
        r"AGE-SECRET-KEY-(?:PQ-)?1[0-9A-Z]{58,}"
        finds ["AGE-SECRET-KEY-1<b32:58>", "AGE-SECRET-KEY-PQ-1<b32:58>"] not ["AGE-SECRET-KEY-1..."];
    "jwt" "JSON web token" ["ey[JA]<43>"]
        r"ey[\w-]{10,}\.ey[\w-]{10,}\.[\w-]{20,}" if jwt
        finds ["Bearer eyJhbGciOiJIUzI1NiJ9.eyJyb2xlIjoic2VydmljZV9yb2xlIn0.<b62:43>"]
        not ["eyJhbGciOiJIUzI1NiJ9.eyJyb2xlIjoiYW5vbiJ9.<b62:43>", "eyJ<b62:33>.eyJ<b62:60>.<b62:43>"];
}
