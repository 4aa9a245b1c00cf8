//! Credentials of AI providers. `rule.rs` explains the syntax of an entry.

super::rule::rules! {
    "openai-key" "OpenAI key" ["sk-<48>"]
        r"sk-[\w-]{20,90}T3BlbkFJ[\w-]{20,}|sk-(?:proj|svcacct|admin)-[\w-]{100,}"
        finds ["sk-proj-<b62:74>T3BlbkFJ<b62:74>", "sk-<b62:20>T3BlbkFJ<b62:20>"] not ["sk-<b62:30>"];
    "anthropic-key" "Anthropic key" ["sk-ant-"]
        r"sk-ant-[a-z]{3,8}[0-9]{2}-[\w-]{80,}"
        finds ["sk-ant-api03-<b62:93>AA", "sk-ant-admin01-<b62:93>AA"] not ["sk-ant-api03-..."];
    "hugging-face-token" "Hugging Face token" ["hf_{34}", "api_org_{34}"]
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
    "replicate-token" "Replicate token" ["r8_{37}"]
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
    "cerebras-key" "Cerebras key" ["csk-{48}"]
        r"csk-[[:alnum:]]{48}"
        finds ["csk-<b36:48>"] not ["csk-<x:48>"];
    "elevenlabs-key" "ElevenLabs key" ["sk_{48}"]
        r"sk_[0-9a-f]{48}"
        finds ["sk_<hex:48>"] not ["sk_<hex:64>", "task_<hex:48>"];
    "runpod-key" "RunPod key" ["rpa_{46}"]
        r"rpa_[A-Z0-9]{40}[[:alnum:]]{6}"
        finds ["rpa_<b32:40><b36:6>"] not ["rpa_<X:46>"];
    "together-key" "Together AI key" ["tgp_v1_"]
        r"tgp_v1_[\w-]{43}" if looks_random
        finds ["tgp_v1_<b62:43>"] not ["tgp_v1_<b62:20>"];
    "wandb-key" "Weights & Biases key" ["wandb_v1_"]
        r"wandb_v1_\w{77}" if looks_random
        finds ["wandb_v1_<b62:27>_<b62:49>"] not ["wandb_v1_<x:77>"];
}
