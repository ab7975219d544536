"""A real checkpoint that writes known text: a Llama whose layers add nothing, and whose head is a table."""

import tokenizers
import torch
import transformers

END = "<end>"


def scripted_checkpoint(folder, table, special=(), layers=1, window=2048):
    """`table` maps a phrase to those that may follow it, each as likely as it is often listed.

    "" stands for the prompt, and a phrase without an entry ends the response. Each phrase is one token.
    """
    alphabet = [END, *sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())]
    inner = tokenizers.Tokenizer(tokenizers.models.BPE({token: n for n, token in enumerate(alphabet)}, []))
    inner.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    inner.decoder = tokenizers.decoders.ByteLevel()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=inner, eos_token=END)
    tokenizer.chat_template = "{% for m in messages %}[{{m.role}}]{{m.content}}{% endfor %}[assistant]"
    phrases = list(dict.fromkeys(phrase for following in table.values() for phrase in following))
    tokenizer.add_tokens(list(special), special_tokens=True)
    tokenizer.add_tokens([phrase for phrase in phrases if phrase not in special])
    tokenizer.save_pretrained(folder)

    states = list(table)  # each has a dimension, and one more stands for the end
    width = 16 * (len(states) // 16 + 1)
    shape = {"hidden_size": width, "intermediate_size": width, "num_hidden_layers": layers, "num_attention_heads": 2}
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer), max_position_embeddings=window, bos_token_id=None, eos_token_id=0, **shape
    )
    model = transformers.LlamaForCausalLM(config).requires_grad_(False)
    for layer in model.model.layers:
        layer.self_attn.o_proj.weight.zero_()
        layer.mlp.down_proj.weight.zero_()

    token_of = tokenizer.convert_tokens_to_ids
    state_of = torch.full([len(tokenizer)], states.index(""))
    for phrase in phrases:
        state_of[token_of(phrase)] = states.index(phrase) if phrase in table else len(states)
    counts = torch.full([len(tokenizer), width], 1e-30)
    counts[0, len(states)] = 1
    for state, following in enumerate(table.values()):
        for place, phrase in enumerate(following):
            counts[token_of(phrase), state] += 1 - place * 1e-5  # no ties, which top-k would keep together
    model.model.embed_tokens.weight.copy_(torch.eye(width)[state_of])
    model.lm_head.weight.copy_(counts.log() / width**0.5)  # which undoes the last norm
    model.save_pretrained(folder)
    return str(folder)
