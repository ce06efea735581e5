package cmd

import "runtime/debug"

// version is set by the linker, in a release and by make.
var version string

// Version names this build by its tag, or else its commit. It is "dev" only if Go has recorded neither.
func Version() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" && info.Main.Version != "" {
		return info.Main.Version
	}
	return "dev"
}
