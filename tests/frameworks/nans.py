"""NaNs that are planted in a Llama, and healthy models. Usage: nans.py plant SEED..., or nans.py healthy NAME..."""

import random
import sys

import torch
import transformers

PHASES = ["forward", "backward", "optimizer", "compiled", "graph"]
FAULTS = ["x + zero / zero", "x + (zero - 1).sqrt()", "x * (100 - zero * 50).exp()", "x + (zero - 1).log()"]
SIZES = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 4}
DECODERS = ["llama", "mistral", "qwen2", "qwen3", "gemma", "gemma2", "phi", "gpt_neox", "gpt2", "opt", "bloom"]
DECODERS += ["mixtral", "olmo2", "starcoder2"]
ENCODERS = ["bert", "roberta", "electra"]
VISION = ["resnet18", "convnext_atto", "mobilenetv3_small_050"]


def decoder(name, **options):
    sizes = SIZES | {"num_key_value_heads": 4, "vocab_size": 500, "pad_token_id": 0, "eos_token_id": 1}
    config = transformers.AutoConfig.for_model(name, bos_token_id=1, **sizes, **options)
    return transformers.AutoModelForCausalLM.from_config(config).cuda()


def fault_in_file(seed, expression):
    """Each has a file of its own, so that a report names it or does not."""
    name = f"place{seed}.py"
    with open(name, "w") as file:
        # Inductor would take equal code from its cache, with the lines of the first file that had it.
        file.write(f"def fault(x, zero):\n    return {expression} + {seed / 1000}\n")
    scope = {}
    with open(name) as file:
        exec(compile(file.read(), name, "exec"), scope)
    return scope["fault"]


def replayed(step):
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.stream(side), torch.no_grad():
        step()
        with torch.cuda.graph(graph, stream=side):
            result = step()
    torch.cuda.synchronize()
    return graph, result


def plant(seed):
    choose = random.Random(seed).choice
    phase = PHASES[int(seed) % len(PHASES)]
    torch.manual_seed(int(seed))
    model = decoder("llama", use_cache=False)
    tokens = torch.randint(500, (2, 16), device="cuda")
    layer = choose(model.model.layers)
    module = choose([each for each in layer.modules() if hasattr(each, "weight")])
    # Harmless until it is set to zero.
    zero = torch.full((1,), 2.0, device="cuda")
    expression = choose(FAULTS)
    fault = fault_in_file(int(seed), "x + (x * zero).square().sqrt()" if phase == "backward" else expression)
    if phase == "compiled":
        fault = torch.compile(fault)
    if phase != "optimizer":
        module.register_forward_hook(lambda _module, _inputs, output: fault(output, zero))
    print(f"here place{seed}.py:2", flush=True)
    if phase == "graph":
        hidden = torch.randn(2, 16, 64, device="cuda")
        angles = model.model.rotary_emb(hidden, torch.arange(16, device="cuda")[None])
        graph, result = replayed(lambda: layer(hidden, position_embeddings=angles)[0].sum())
    optimizer = torch.optim.AdamW(model.parameters())
    for step in range(4):
        if step == 2:
            zero.zero_()
        if phase == "graph":
            graph.replay()
            result.item()
            continue
        loss = model(tokens, labels=tokens).loss
        loss.backward()
        if phase == "optimizer":
            module.weight.grad = fault(module.weight.grad, zero)
        optimizer.step()
        optimizer.zero_grad()
        loss.item()


def unwritten(use):
    rates = torch.empty(32, device="cuda")
    (torch.ones(32, 32, device="cuda") @ torch.ones(32, 32, device="cuda")).sum().item()
    (torch.arange(32, device="cuda") * rates if use == "computed" else rates[::2].contiguous()).cpu()


def filled(by):
    values = torch.ones(32, device="cuda")
    (values[values < 0].mean() if by == "mean" else torch.full_like(values, torch.nan)).cpu()


def recurrent(kind):
    """cuDNN writes each result on several streams, over the NaNs that the pool was left with."""
    model = getattr(torch.nn, kind)(64, 64, num_layers=2, bidirectional=True).to("cuda", torch.bfloat16)
    for length in list(range(1, 20)) * 10:
        leftovers = [torch.full((2048,), torch.nan, device="cuda", dtype=torch.bfloat16) for _ in range(64)]
        del leftovers
        results = torch.utils._pytree.tree_leaves(model(torch.ones(length, 2, 64, device="cuda", dtype=torch.bfloat16)))
        assert all(result.cpu().isfinite().all() for result in results)


def alike(_):
    """One line calls two operators that share a kernel."""
    ones = torch.ones(32, device="cuda")
    for operator, operand in (torch.igamma, ones), (torch.igammac, -ones):
        operator(operand, operand).cpu()


def model_and_batch(name):
    if name in VISION:
        import timm

        model, labels = timm.create_model(name, num_classes=2).cuda(), torch.randint(2, (4,)).cuda()
        images = torch.randn(4, 3, 64, 64).cuda()
        return model, {}, lambda: torch.nn.functional.cross_entropy(model(images), labels)
    tokens = torch.randint(2, 500, (4, 16), device="cuda")
    mask = (torch.arange(16) >= torch.tensor([[0], [3], [9], [14]])).long().cuda()
    batch = {"input_ids": tokens * mask, "attention_mask": mask, "labels": tokens.masked_fill(mask == 0, -100)}
    if name in DECODERS:
        model = decoder(name)
    else:
        config = transformers.AutoConfig.for_model(name, vocab_size=500, **SIZES)
        model = transformers.AutoModelForMaskedLM.from_config(config).cuda()
    return model, batch, lambda: model(**batch).loss


def healthy(name):
    torch.manual_seed(0)
    model, batch, loss_of_batch = model_and_batch(name)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-4)
    for dtype in (torch.float16, torch.bfloat16):
        # So large that the first steps overflow, and are skipped.
        scaler = torch.amp.GradScaler(init_scale=2.0**30, backoff_factor=2**-8, enabled=dtype == torch.float16)
        for _ in range(4):
            with torch.autocast("cuda", dtype):
                loss = loss_of_batch()
            scaler.scale(loss).backward()
            scaler.unscale_(optimizer)
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            scaler.step(optimizer)
            scaler.update()
            optimizer.zero_grad()
            assert loss.isfinite()
    if name in DECODERS:
        del batch["labels"]
        model.eval().bfloat16().generate(**batch, max_new_tokens=4, do_sample=True, top_k=5)
    print(name, "is healthy", flush=True)


for word in sys.argv[2:] or DECODERS + ENCODERS + VISION:
    globals()[sys.argv[1]](word)
