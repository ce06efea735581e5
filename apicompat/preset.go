package apicompat

// Preset is a well-known provider, as first-run set-up offers it.
type Preset struct {
	ID      string // also the name of its dialect
	Name    string
	BaseURL string
	EnvKey  string // the usual variable for its key; empty if it needs none
	Model   string // a suggestion; empty where the user decides what is served
}

// Presets lists the well-known providers.
func Presets() []Preset {
	return []Preset{
		{"deepseek", "DeepSeek", "https://api.deepseek.com/v1", "DEEPSEEK_API_KEY", "deepseek-v4-pro"},
		{"glm", "GLM (Zhipu)", "https://open.bigmodel.cn/api/paas/v4", "GLM_API_KEY", "glm-5.2"},
		{"kimi", "Kimi (Moonshot)", "https://api.moonshot.cn/v1", "MOONSHOT_API_KEY", "kimi-k2.6"},
		{"qwen", "Qwen (Alibaba Cloud)", "https://dashscope.aliyuncs.com/compatible-mode/v1", "DASHSCOPE_API_KEY", "qwen3-coder-plus"},
		{"minimax", "MiniMax", "https://api.minimaxi.com/v1", "MINIMAX_API_KEY", "MiniMax-M2.7"},
		{"openrouter", "OpenRouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "z-ai/glm-5.2"},
		{"ollama", "Ollama (local)", "http://127.0.0.1:11434/v1", "", "qwen3-coder"},
		{"vllm", "vLLM (local)", "http://127.0.0.1:8000/v1", "", ""},
	}
}
