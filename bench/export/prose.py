"""Text for the models that read it: more than 128 tokens for either tokenizer."""

PASSAGE = (
    "The river leaves the mountains as a narrow stream and widens as it crosses the plain. Farmers along its banks "
    "grow wheat and barley, and in the autumn they send the harvest downstream on flat wooden boats. At the coast "
    "the water divides into a dozen channels, where herons stand among the reeds and fishermen mend their nets. "
    "The town at its mouth was built for trade. Its warehouses are now shops and flats, but the old crane still "
    "leans over the harbour, and every spring the children race paper boats beneath it. When the snow melts early, "
    "the current runs brown and fast, the lower streets are closed, and the ferry waits for a week at the northern "
    "quay until the flood has gone out to sea."
)
