"""Puts an Agora (Shengwang) agent in an RTC channel, where it plays the audio that Auricle returns.

    pip install agora-agents
    python agora_config.py CHANNEL USER_UID

It reads AGORA_APP_ID, AGORA_APP_CERTIFICATE, MINIMAX_API_KEY, CUSTOM_LLM_SHARED_SECRET and CUSTOM_LLM_URL,
which is the server's /chat/completions at an HTTPS address that Agora's cloud can reach.
"""

import os
import sys

from agora_agent import Agora, Area
from agora_agent.agentkit import Agent, AgentSession, CustomLLM
from agora_agent.cn import FengmingSTT, MiniMaxTTS

AGENT_UID = "1"


def join(client: Agora, channel: str, user_uid: str) -> AgentSession:
    auricle = CustomLLM(
        base_url=os.environ["CUSTOM_LLM_URL"],
        api_key=os.environ["CUSTOM_LLM_SHARED_SECRET"],
        model="auricle",
        output_modalities=["audio"],
        # These come to Auricle as the assistant's own message, so record a clip with each text.
        greeting_message="您好，请讲。",
        failure_message="抱歉，请再说一遍。",
    )
    # The builder refuses an agent without a TTS. With audio as the only output, it is given no text.
    unused = MiniMaxTTS(key=os.environ["MINIMAX_API_KEY"], model="speech-01-turbo", voice_id="female-shaonv")
    agent = Agent(client, turn_detection={"language": "zh-CN"})
    agent = agent.with_stt(FengmingSTT()).with_llm(auricle).with_tts(unused)
    session = agent.create_session(channel=channel, agent_uid=AGENT_UID, remote_uids=[user_uid])
    session.start()
    return session


if __name__ == "__main__":
    app_id, certificate = os.environ["AGORA_APP_ID"], os.environ["AGORA_APP_CERTIFICATE"]
    session = join(Agora(area=Area.CN, app_id=app_id, app_certificate=certificate), *sys.argv[1:])
    try:
        input("The agent is in the channel. Press Enter to stop it.")
    finally:
        session.stop()
