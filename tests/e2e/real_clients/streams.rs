//! The shortest streamed answer that each vendor's model API allows.

use serde_json::{Value, json};

pub enum Output {
    Text(&'static str),
    /// A tool's name and input.
    Call(String, Value),
}

#[derive(Clone, Copy)]
pub enum Api {
    Messages,
    Responses,
    GenerateContent,
    ChatCompletions,
}

impl Api {
    pub fn at(route: &str) -> Option<Self> {
        match route.rsplit(['/', ':']).next()? {
            "messages" => Some(Self::Messages),
            "responses" => Some(Self::Responses),
            "streamGenerateContent" => Some(Self::GenerateContent),
            "completions" => Some(Self::ChatCompletions),
            _ => None,
        }
    }

    pub fn stream(self, output: &Output) -> String {
        let id = format!("id{}", rand::random::<u32>());
        let events = match self {
            Self::Messages => messages(&id, output),
            Self::Responses => responses(&id, output),
            Self::GenerateContent => generate_content(output),
            Self::ChatCompletions => chat_completions(&id, output),
        };
        let frame = |event: &Value| match event["type"].as_str() {
            Some(name) => format!("event: {name}\ndata: {event}\n\n"),
            None => format!("data: {event}\n\n"),
        };
        let end = if matches!(self, Self::ChatCompletions) {
            "data: [DONE]\n\n"
        } else {
            ""
        };
        events.iter().map(frame).collect::<String>() + end
    }
}

fn messages(id: &str, output: &Output) -> Vec<Value> {
    let (block, delta, stop) = match output {
        Output::Text(text) => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": text}),
            "end_turn",
        ),
        Output::Call(name, input) => (
            json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let message = json!({"id": id, "type": "message", "role": "assistant", "model": "mock", "content": [], "usage": usage});
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]
}

fn responses(id: &str, output: &Output) -> Vec<Value> {
    let item = match output {
        Output::Text(text) => {
            json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]})
        }
        Output::Call(name, input @ Value::String(_)) => {
            json!({"type": "custom_tool_call", "call_id": id, "name": name, "input": input})
        }
        Output::Call(name, input) => {
            let (namespace, name) = name
                .split_once('.')
                .map_or((None, &**name), |(space, name)| (Some(space), name));
            json!({"type": "function_call", "call_id": id, "namespace": namespace, "name": name, "arguments": input.to_string()})
        }
    };
    vec![
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": id}}),
    ]
}

fn generate_content(output: &Output) -> Vec<Value> {
    let part = match output {
        Output::Text(text) => json!({"text": text}),
        Output::Call(name, input) => json!({"functionCall": {"name": name, "args": input}}),
    };
    vec![
        json!({"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}),
    ]
}

fn chat_completions(id: &str, output: &Output) -> Vec<Value> {
    let (delta, stop) = match output {
        Output::Text(text) => (json!({"role": "assistant", "content": text}), "stop"),
        Output::Call(name, input) => {
            let function = json!({"name": name, "arguments": input.to_string()});
            let call = json!({"index": 0, "id": id, "type": "function", "function": function});
            (
                json!({"role": "assistant", "tool_calls": [call]}),
                "tool_calls",
            )
        }
    };
    vec![
        json!({"id": id, "choices": [{"index": 0, "delta": delta}]}),
        json!({"id": id, "choices": [{"index": 0, "delta": {}, "finish_reason": stop}]}),
    ]
}
