package words

import (
	"cmp"
	"os"
	"strings"
)

// HostLocale is the locale that this process's environment asks for: "zh" or "en".
func HostLocale() string {
	if strings.HasPrefix(cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_MESSAGES"), os.Getenv("LANG")), "zh") {
		return "zh"
	}
	return "en"
}
