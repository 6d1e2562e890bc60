/* Generates tokens with a language model, or with the decoder of a model such as Whisper or T5.
 *
 * A generator has an instance of its own, whose cache holds the last prompt and what followed it. It serves one call at
 * a time. Text is the caller's matter: a model's file holds no tokenizer. */
#ifndef XGR_GENERATE_H
#define XGR_GENERATE_H

#include "xgr/program.h"

typedef struct xgr_generator xgr_generator;

typedef struct xgr_generator_options {
  size_t struct_size;
  const xgr_instance_options* instance; /* May be NULL. */
  const char* method;                   /* NULL: "text_decoder", "decoder" or "forward". */
  size_t context_length;                /* 0: the model's own, which is also the most. */
  size_t chunk_length;                  /* The most tokens in one run. 0: 128. The model may allow fewer. */
} xgr_generator_options;

/* Finds how the model is called, its limits and its end tokens. Fails with XGR_UNSUPPORTED if it is no language model.
 * `options` may be NULL. The program lives on until the generator is destroyed. */
XGR_API xgr_status xgr_generator_create(const xgr_program* program, const xgr_generator_options* options,
                                        xgr_generator** out_generator, xgr_error* error);

/* Accepts NULL. */
XGR_API void xgr_generator_destroy(xgr_generator* generator);

/* Set `struct_size`; the library fills the rest. `tokens` lasts until the next generation or restore starts. */
typedef struct xgr_generator_info {
  size_t struct_size;
  size_t context_length;
  size_t vocabulary_size;
  const int64_t* end_tokens; /* The model's own. */
  size_t end_token_count;
  const xgr_method* encoder; /* NULL if it has none. */
  const int64_t* tokens;     /* The conversation: the last prompt, and then the new tokens. */
  size_t token_count;
  size_t prompt_count;
  size_t reused_count; /* Those of the prompt that were in the cache already. */
} xgr_generator_info;

XGR_API xgr_status xgr_generator_describe(const xgr_generator* generator, xgr_generator_info* info, xgr_error* error);

/* As xgr_instance_memory, for the decoder. */
XGR_API xgr_status xgr_generator_memory(const xgr_generator* generator, xgr_memory_info* info, xgr_error* error);

/* Runs the model's encoder, and holds its states for the generations that follow. It starts a new conversation. */
XGR_API xgr_status xgr_generator_encode(xgr_generator* generator, const xgr_tensor* inputs, size_t input_count,
                                        xgr_error* error);

/* The scores of the next token, which a mask may change: -INFINITY forbids a token. */
typedef struct xgr_choice {
  float* logits;
  size_t vocabulary_size;
  const int64_t* tokens; /* The conversation so far. */
  size_t token_count;
} xgr_choice;

/* What to generate. With only a prompt, it is greedy and goes on until an end token. The penalty, the mask, the
 * temperature, top-k, top-p and min-p apply in that order, and mean what they do in Hugging Face's transformers. */
typedef struct xgr_generation {
  size_t struct_size;
  /* The whole conversation. What it shares with the start of the last one is not computed again; a ring or recurrent
   * cache allows that only if it shares all of it. None: the model's start token. */
  const int64_t* prompt;
  size_t prompt_count;
  size_t max_new;            /* 0: no limit. */
  const int64_t* end_tokens; /* NULL: the model's own. Anything else with a count of 0: none. */
  size_t end_token_count;
  float temperature;        /* 0: the likeliest token. */
  size_t top_k;             /* 0: all tokens. */
  float top_p;              /* 0 is as 1: all tokens. */
  float min_p;              /* Drops tokens that are less than this times as likely as the likeliest. */
  float repetition_penalty; /* 0 is as 1: none. It applies to the prompt's tokens too. */
  uint64_t seed;            /* The same seed gives the same tokens from the same logits. */
  void* context;            /* For `mask`. */
  void (*mask)(void* context, const xgr_choice* choice);
  xgr_progress progress; /* Of the prefill. */
} xgr_generation;

typedef enum xgr_stop {
  XGR_STOP_NONE = 0,      /* More tokens can follow. */
  XGR_STOP_END_TOKEN = 1, /* The last token is an end token. */
  XGR_STOP_LENGTH = 2     /* It is the `max_new`th. */
} xgr_stop;

/* Begins a generation, and ends any other. It runs nothing, and borrows nothing but the callbacks' contexts.
 * A refusal changes nothing; that of a prompt which is longer than the context is XGR_LIMIT_EXCEEDED. */
XGR_API xgr_status xgr_generator_start(xgr_generator* generator, const xgr_generation* generation, xgr_error* error);

/* Gives the next token, and whether it is the last. The first call does the prefill; later ones allocate nothing.
 * A full context is XGR_LIMIT_EXCEEDED. Any failure ends the generation, and keeps the conversation. */
XGR_API xgr_status xgr_generator_next(xgr_generator* generator, int64_t* out_token, xgr_stop* out_stop,
                                      xgr_error* error);

/* Starts, and gives each token to `receive` until the last, or until that returns false. `out_stop` may be NULL. */
XGR_API xgr_status xgr_generate(xgr_generator* generator, const xgr_generation* generation,
                                bool (*receive)(void* context, int64_t token), void* context, xgr_stop* out_stop,
                                xgr_error* error);

/* Makes the generation, encoding or save in progress fail with XGR_CANCELLED, within tens of milliseconds. It has no
 * effect on a later one. Any thread may call it at any time, and so may a callback or a signal handler. */
XGR_API void xgr_generator_cancel(xgr_generator* generator);

/* As xgr_instance_cancel_when. */
XGR_API xgr_status xgr_generator_cancel_when(xgr_generator* generator, bool (*condition)(void* context), void* context,
                                             xgr_error* error);

/* Copies the conversation, its part of the cache and any states of an encoder, and gives their size. With no buffer it
 * gives only the size. If the cache also holds some of an earlier, longer conversation, this one is first computed
 * again without that. */
XGR_API xgr_status xgr_generator_save(xgr_generator* generator, void* buffer, size_t capacity, size_t* out_size,
                                      xgr_error* error);

/* Ends any generation. Refuses, changing nothing, what xgr_instance_restore_state would. */
XGR_API xgr_status xgr_generator_restore(xgr_generator* generator, const void* saved, size_t size, xgr_error* error);

#endif
