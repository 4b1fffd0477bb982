package configs

// Telegram is a bot.
type Telegram struct {
	TokenFile Path   `yaml:"token_file" required:"true" doc:"The file that holds the bot's token."`
	URL       string `yaml:"url" doc:"The Bot API's server. Default: https://api.telegram.org."`
}

func (t *Telegram) preset() { t.URL = "https://api.telegram.org" }

func checkTelegram(*section, *Config) {}
