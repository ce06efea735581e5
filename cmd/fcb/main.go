// Command fcb drives OpenAI Codex from Feishu chats or a terminal, on any model.
package main

import (
	"os"

	"fcb/cmd"
)

func main() { os.Exit(cmd.Main()) }
