package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

const variablePrefix = "FEISHU_BRIDGE_"

func (c *Config) variable(name string) string {
	return strings.TrimSpace(c.Getenv(variablePrefix + name))
}

func (c *Config) applyVariables() error {
	c.Debug, _ = strconv.ParseBool(c.variable("DEBUG")) // anything else is off
	if dir := c.variable("LOG_DIR"); dir != "" {
		c.Log.Dir = resolve(c.Home, dir)
	}
	if dirs := c.variable("ALLOWED_OUTBOUND_MEDIA_DIRS"); dirs != "" {
		c.Media.OutboundDirs = nil
		for dir := range strings.SplitSeq(dirs, ",") {
			dir = strings.TrimSpace(dir)
			if dir != "" {
				c.Media.OutboundDirs = append(c.Media.OutboundDirs, resolve(c.Home, dir))
			}
		}
	}
	return errors.Join(
		amountVariable(c, "LOG_MAX_BYTES", &c.Log.MaxBytes, 1),
		amountVariable(c, "LOG_MAX_FILES", &c.Log.MaxFiles, 1),
		amountVariable(c, "MAX_LOCAL_FILE_MB", &c.Media.MaxOutboundBytes, mebibyte),
		amountVariable(c, "MAX_INBOUND_IMAGE_MB", &c.Media.MaxImageBytes, mebibyte),
		amountVariable(c, "MAX_INBOUND_FILE_MB", &c.Media.MaxFileBytes, mebibyte),
		amountVariable(c, "MAX_ATTACHMENTS", &c.Media.MaxAttachments, 1),
		amountVariable(c, "INBOUND_FILE_TTL_MIN", &c.Media.InboundTTL, time.Minute),
	)
}

func amountVariable[T ~int | ~int64](c *Config, name string, dst *T, unit T) error {
	text := c.variable(name)
	if text == "" {
		return nil
	}
	amount, ok := parseAmount(text, unit)
	if !ok || amount == 0 {
		return fmt.Errorf("%s%s is %q; set it to a plain number above 0, or remove it from the environment and bridge.env", variablePrefix, name, text)
	}
	*dst = amount
	return nil
}
