"""Names of the columns that identify a flow."""

# Kept in every output, so that an analyst can find the flow, and never used as features.
IDENTITY_COLUMNS = ("flow_id", "flow_start", "flow_source", "flow_destination", "flow_label")
