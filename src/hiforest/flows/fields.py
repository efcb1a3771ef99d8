"""What other commands need to know of flows, without importing their readers."""

DEFAULT_WINDOW = 100

# Kept in every output, so that an analyst can find the flow, and never used as features.
IDENTITY_COLUMNS = ("flow_id", "flow_start", "flow_source", "flow_destination", "flow_label")
