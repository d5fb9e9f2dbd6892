"""Tables, which need pyarrow.

`formats` reads any table into `columns`; text goes through `layout`, `records` and `text`.
Then `vectors`, `codes`, `links` and `labels` each say what those columns mean.
"""
