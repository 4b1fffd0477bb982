package configs

// Console is the web console.
type Console struct{}

func checkConsole(*section, *Config) {}
