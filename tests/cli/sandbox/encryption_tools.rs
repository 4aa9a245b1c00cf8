//! The real dotenvx and sops, kept away from the network and from the machine's keychain.

use super::Sandbox;

const SETTINGS: &str = "DOTENVX_NO_ARMOR=true DOTENVX_NO_NATIVE=true DO_NOT_TRACK=1 \
    SOPS_DISABLE_VERSION_CHECK=1 AWS_EC2_METADATA_DISABLED=true SOPS_AGE_KEY_FILE=$HOME/age-key";

impl Sandbox {
    /// Puts a script in front of `tool` on PATH, which also logs each call in `~/tool-calls`.
    pub fn use_encryption_tool(&self, tool: &str) {
        let real = self.sh(&format!("command -v {tool}")).stdout;
        let script = format!(
            "#!/bin/sh\necho {tool} >> ~/tool-calls\nexport {SETTINGS}\nexec '{}' \"$@\"\n",
            real.trim()
        );
        let path = self.home.join("bin").join(tool);
        self.write(path.to_str().unwrap(), script);
        self.run("chmod", ["+x", path.to_str().unwrap()]);
    }

    /// How often the tools have run since the last call of this function.
    pub fn take_tool_calls(&self) -> usize {
        self.sh("touch ~/tool-calls; cat ~/tool-calls; rm ~/tool-calls").stdout.lines().count()
    }
}
