"""The types of Great Expectations that work on a data frame, and their arguments. A test compares them."""

CONDITION = "row_condition? condition_parser?"
RANGE = "min_value? max_value? strict_min? strict_max?"
WHOLE_COLUMN = f"column {CONDITION}"
EACH_VALUE = f"column mostly? {CONDITION}"
EACH_PAIR = f"column_A column_B mostly? ignore_row_if? {CONDITION}"
EACH_ROW = f"column_list mostly? ignore_row_if? {CONDITION}"
STATISTICS = (
    *("min", "max", "mean", "median", "stdev", "sum", "unique_value_count"),
    *("proportion_of_unique_values", "proportion_of_non_null_values"),
)

SIGNATURES = {
    "column_values_to_be_between": f"{EACH_VALUE} {RANGE}",
    "column_values_to_be_dateutil_parseable": EACH_VALUE,
    "column_values_to_be_decreasing": f"{EACH_VALUE} strictly?",
    "column_values_to_be_in_set": f"{EACH_VALUE} value_set",
    "column_values_to_be_in_type_list": f"{EACH_VALUE} type_list",
    "column_values_to_be_increasing": f"{EACH_VALUE} strictly?",
    "column_values_to_be_json_parseable": EACH_VALUE,
    "column_values_to_be_null": EACH_VALUE,
    "column_values_to_be_of_type": f"{EACH_VALUE} type_",
    "column_values_to_be_unique": EACH_VALUE,
    "column_values_to_match_json_schema": f"{EACH_VALUE} json_schema",
    "column_values_to_match_regex": f"{EACH_VALUE} regex",
    "column_values_to_match_regex_list": f"{EACH_VALUE} regex_list match_on?",
    "column_values_to_match_strftime_format": f"{EACH_VALUE} strftime_format",
    "column_values_to_not_be_in_set": f"{EACH_VALUE} value_set",
    "column_values_to_not_be_null": EACH_VALUE,
    "column_values_to_not_be_outliers": f"{EACH_VALUE} method? multiplier?",
    "column_values_to_not_match_regex": f"{EACH_VALUE} regex",
    "column_values_to_not_match_regex_list": f"{EACH_VALUE} regex_list",
    "column_value_lengths_to_be_between": f"{EACH_VALUE} {RANGE}",
    "column_value_lengths_to_equal": f"{EACH_VALUE} value",
    "column_value_z_scores_to_be_less_than": f"{EACH_VALUE} threshold double_sided",
    "column_pair_values_a_to_be_greater_than_b": f"{EACH_PAIR} or_equal?",
    "column_pair_values_to_be_equal": EACH_PAIR,
    "column_pair_values_to_be_in_set": f"{EACH_PAIR} value_pairs_set",
    "compound_columns_to_be_unique": EACH_ROW,
    "multicolumn_sum_to_equal": f"{EACH_ROW} sum_total",
    "multicolumn_values_to_be_equal": EACH_ROW,
    "select_column_values_to_be_unique_within_record": EACH_ROW,
    **{f"column_{statistic}_to_be_between": f"{WHOLE_COLUMN} {RANGE}" for statistic in STATISTICS},
    "column_distinct_values_to_be_in_set": f"{WHOLE_COLUMN} value_set",
    "column_distinct_values_to_contain_set": f"{WHOLE_COLUMN} value_set",
    "column_distinct_values_to_equal_set": f"{WHOLE_COLUMN} value_set",
    "column_kl_divergence_to_be_less_than": f"{WHOLE_COLUMN} partition_object threshold "
    "internal_weight_holdout? tail_weight_holdout? bucketize_data? min_value? max_value?",
    "column_most_common_value_to_be_in_set": f"{WHOLE_COLUMN} value_set ties_okay?",
    "column_quantile_values_to_be_between": f"{WHOLE_COLUMN} quantile_ranges allow_relative_error?",
    "column_to_exist": "column column_index?",
    "table_column_count_to_be_between": "min_value? max_value?",
    "table_column_count_to_equal": "value",
    "table_columns_to_match_ordered_list": "column_list",
    "table_columns_to_match_set": "column_set exact_match?",
    "table_row_count_to_be_between": f"{RANGE} {CONDITION}",
    "table_row_count_to_equal": f"value {CONDITION}",
}
ARGUMENTS = {
    f"expect_{name}": {word.rstrip("?"): not word.endswith("?") for word in signature.split()}
    for name, signature in SIGNATURES.items()
}
"""Per type, whether each argument is required."""
