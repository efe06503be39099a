"""The old home of FIELDS."""

from fieldsearch.exchange.labels.table_layout import FIELDS as FIELDS
