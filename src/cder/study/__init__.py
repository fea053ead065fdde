"""What a user writes down: config, sheets, action units and emotion rules."""
