"""Our weights under the names of fairseq's own pre-norm transformer."""


def stock_weights(model):
    weights = {"decoder.output_projection.weight": model.decoder.output.weight}

    def put(name, module, part=0, parts=1):
        for kind in ("weight", "bias"):
            weights[f"{name}.{kind}"] = getattr(module, kind).chunk(parts)[part]

    def put_attention(name, attention, projections):
        put(f"{name}_layer_norm", attention.norm)
        put(f"{name}.out_proj", attention.output)
        for letter, place in zip("qkv", projections, strict=True):
            put(f"{name}.{letter}_proj", *place)

    for side, words in (("encoder", model.encoder.embedding.words), ("decoder", model.decoder.words)):
        weights[f"{side}.embed_tokens.weight"] = words.weight
        put(f"{side}.layer_norm", getattr(model, side).norm)
        for number, layer in enumerate(getattr(model, side).layers):
            name, own = f"{side}.layers.{number}", layer.self_attention
            put_attention(f"{name}.self_attn", own, [(own.input, part, 3) for part in range(3)])
            if side == "decoder":
                cross = layer.cross_attention
                projections = [(cross.input,), (cross.memory, 0, 2), (cross.memory, 1, 2)]
                put_attention(f"{name}.encoder_attn", cross, projections)
            put(f"{name}.final_layer_norm", layer.feed_forward.norm)
            put(f"{name}.fc1", layer.feed_forward.input)
            put(f"{name}.fc2", layer.feed_forward.output)
    return {name: tensor.detach() for name, tensor in weights.items()}
